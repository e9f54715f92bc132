package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/rs/xid"

	"github.com/moltenhub-app/moltenhub/runner/setup"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/workspace"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

// TreeName returns the directory of a task's nth checkout.
func TreeName(t *task.Task, n int) string {
	if len(t.Targets) == 1 {
		return "repo"
	}
	return fmt.Sprintf("repo-%02d-%s", n+1, task.Slug(strings.TrimSuffix(path.Base(t.Targets[n].Name()), ".git")))
}

// TreePath returns where a task's nth checkout is in its jails.
func TreePath(t *task.Task, n int) string { return path.Join(workspace.JailRoot, TreeName(t, n)) }

// Workspace returns the workspace that matches the task's state, if this node has it.
func (b Builder) Workspace() (*workspace.Workspace, bool) {
	if b.task.Workspace == "" {
		return nil, false
	}
	return b.Workspaces.Find(b.task.Workspace)
}

// trees returns the checkouts of a workspace, if all are whole.
func (b Builder) trees(w *workspace.Workspace) ([]*workspace.Tree, bool) {
	if b.task.Sandboxed() {
		return nil, true
	}
	trees := make([]*workspace.Tree, len(b.task.Targets))
	for n, target := range b.task.Targets {
		var ok bool
		if trees[n], ok = w.Tree(TreeName(b.task, n), b.Mirror(target)); !ok {
			return nil, false
		}
	}
	return trees, true
}

// Site is a workspace with checkouts that have been set up. It holds one jail
// at a time.
type Site struct {
	*workspace.Workspace
	Trees   []*workspace.Tree
	targets []*task.Target // whose the trees are
	// Faults are the parts of set-up that failed. The task has been warned of them.
	Faults []setup.Fault
	fittings
}

// Survivor returns the task's Site, if an earlier step or process left it here.
func (b Builder) Survivor() (Site, bool) {
	w, ok := b.Workspace()
	if !ok {
		return Site{}, false
	}
	trees, ok := b.trees(w)
	s := Site{Workspace: w, Trees: trees, targets: b.task.Targets}
	ok = ok && s.load() == nil
	return s, ok
}

// Build makes the task's Site anew, from each target's head and saved work.
func (b Builder) Build(ctx context.Context) (Site, error) {
	b.DropWorkspace()
	var checkouts []checkout
	for n := range b.task.Targets {
		change, err := b.Work(ctx, n)
		if err != nil {
			return Site{}, err
		}
		checkouts = append(checkouts, checkout{n, change})
	}
	s, err := b.establish(ctx, checkouts...)
	if err == nil {
		b.task.Workspace = filepath.Base(s.Dir())
	}
	return s, err
}

// Fresh makes a throwaway site whose only tree is the nth target at a change.
// The caller discards it; after a crash, a sweep does.
func (b Builder) Fresh(ctx context.Context, n int, change mirror.Change) (Site, error) {
	return b.establish(ctx, checkout{n, change})
}

// checkout names a target and the state to check it out in.
type checkout struct {
	n      int
	change mirror.Change
}

// commit returns the commit or tree that has the checkout's files.
func (c checkout) commit() string { return cmp.Or(c.change.Tree, c.change.Parents[0]) }

// establish makes a site and sets it up, in the task's transcript. In tier 1 it
// has only its scratch space.
func (b Builder) establish(ctx context.Context, checkouts ...checkout) (Site, error) {
	if b.task.Sandboxed() {
		s, err := b.checkOut(ctx)
		s.targets = b.task.Targets
		return s, err
	}
	log := b.Transcript(ctx)
	defer log.Close()
	s, _, err := b.setUp(ctx, log, checkouts)
	return s, err
}

// checkOut makes a site that has not been set up.
func (b Builder) checkOut(ctx context.Context, checkouts ...checkout) (Site, error) {
	w, err := b.Workspaces.Create(ctx, b.task.ID+"-"+xid.New().String())
	if err != nil {
		return Site{}, err
	}
	s := Site{Workspace: w}
	for _, c := range checkouts {
		target := b.task.Targets[c.n]
		tree, err := w.Checkout(ctx, TreeName(b.task, c.n), b.Mirror(target), c.change)
		if err == nil {
			err = b.furnish(ctx, tree, c)
		}
		if err != nil {
			w.Discard()
			return Site{}, err
		}
		s.Trees, s.targets = append(s.Trees, tree), append(s.targets, target)
	}
	return s, nil
}

// WithinSize returns a context that ends when a site outgrows the cap.
func (b Builder) WithinSize(ctx context.Context, s Site) (_ context.Context, stop func()) {
	return s.Within(ctx, int64(b.Limits.WorkspaceSize), b.Limits.WorkspaceTooLarge())
}

// Work returns the nth target's saved work, or its bare head.
func (b Builder) Work(ctx context.Context, n int) (mirror.Change, error) {
	target := b.task.Targets[n]
	if !target.HasWork() {
		return mirror.At(target.Head), nil
	}
	pack, err := b.Store.Artifact(ctx, b.task.ID, store.Pack(n))
	if err != nil && !errors.Is(err, store.ErrNotFound) { // a change that adds no object has no pack
		return mirror.Change{}, err
	}
	return mirror.Change{Parents: target.Work.Parents, Tree: target.Work.Tree, Pack: pack}, nil
}

// DropWorkspace deletes the task's workspace, because its files no longer match the task's state.
func (b Builder) DropWorkspace() {
	b.Discard(b.task.Workspace)
	b.task.Workspace = ""
}
