package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/rs/xid"

	"github.com/moltenhub-app/moltenhub/runner/setup"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/workspace"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

// mirror returns a target's mirror, with its token source.
func (r *Runner) mirror(target *task.Target) *mirror.Mirror {
	if !target.OnGitHub() {
		return r.opts.Workspaces.Mirrors.Of(mirror.Remote{Key: repoKey(target), URL: target.URL})
	}
	return r.mirrorOf(target.GitHub, r.github(target).Token)
}

// repoKey identifies a target's repository to its mirror, cache and package hosts.
func repoKey(target *task.Target) string {
	if target.OnGitHub() {
		return mirrorKey(target.GitHub.ID)
	}
	return target.Name()
}

func mirrorKey(repo int64) string { return "github/" + strconv.FormatInt(repo, 10) }

// treeName returns the directory of a task's nth checkout.
func treeName(t *task.Task, n int) string {
	if len(t.Targets) == 1 {
		return "repo"
	}
	return fmt.Sprintf("repo-%02d-%s", n+1, task.Slug(strings.TrimSuffix(path.Base(t.Targets[n].Name()), ".git")))
}

func treePath(t *task.Task, n int) string { return path.Join(workspace.JailRoot, treeName(t, n)) }

// ownerOf returns the ID of the task that a workspace's name belongs to.
func ownerOf(name string) string {
	id, _, _ := strings.Cut(name, "-")
	return id
}

// workspace returns the workspace that matches the task's state, if this node has it.
func (r *run) workspace() (*workspace.Workspace, bool) {
	if r.task.Workspace == "" {
		return nil, false
	}
	return r.opts.Workspaces.Find(r.task.Workspace)
}

// trees returns the checkouts of a workspace, if all are whole.
func (r *run) trees(w *workspace.Workspace) ([]*workspace.Tree, bool) {
	if r.sandboxed() {
		return nil, true
	}
	trees := make([]*workspace.Tree, len(r.task.Targets))
	for n, target := range r.task.Targets {
		var ok bool
		if trees[n], ok = w.Tree(treeName(r.task, n), r.mirror(target)); !ok {
			return nil, false
		}
	}
	return trees, true
}

// site is a workspace with checkouts that have been set up. It holds one jail
// at a time.
type site struct {
	*workspace.Workspace
	trees   []*workspace.Tree
	targets []*task.Target // whose the trees are
	// faults are the parts of set-up that failed. The task has been warned of them.
	faults []setup.Fault
	fittings
}

// survivor returns the task's site, if an earlier step or process left it here.
func (r *run) survivor() (site, bool) {
	w, ok := r.workspace()
	if !ok {
		return site{}, false
	}
	trees, ok := r.trees(w)
	s := site{Workspace: w, trees: trees, targets: r.task.Targets}
	ok = ok && s.load() == nil
	return s, ok
}

// build makes the task's site anew, from each target's head and saved work.
func (r *run) build(ctx context.Context) (site, error) {
	r.dropWorkspace()
	var checkouts []checkout
	for n := range r.task.Targets {
		change, err := r.change(ctx, n)
		if err != nil {
			return site{}, err
		}
		checkouts = append(checkouts, checkout{n, change})
	}
	s, err := r.establish(ctx, checkouts...)
	if err == nil {
		r.task.Workspace = filepath.Base(s.Dir())
	}
	return s, err
}

// fresh makes a throwaway site whose only tree is the nth target at a change.
// The caller discards it; after a crash, a sweep does.
func (r *run) fresh(ctx context.Context, n int, change mirror.Change) (site, error) {
	return r.establish(ctx, checkout{n, change})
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
func (r *run) establish(ctx context.Context, checkouts ...checkout) (site, error) {
	if r.sandboxed() {
		s, err := r.checkOut(ctx)
		s.targets = r.task.Targets
		return s, err
	}
	log := r.transcript(ctx)
	defer log.Close()
	s, _, err := r.setUp(ctx, log, checkouts)
	return s, err
}

// checkOut makes a site that has not been set up.
func (r *run) checkOut(ctx context.Context, checkouts ...checkout) (site, error) {
	w, err := r.opts.Workspaces.Create(ctx, r.task.ID+"-"+xid.New().String())
	if err != nil {
		return site{}, err
	}
	s := site{Workspace: w}
	for _, c := range checkouts {
		target := r.task.Targets[c.n]
		tree, err := w.Checkout(ctx, treeName(r.task, c.n), r.mirror(target), c.change)
		if err == nil {
			err = r.furnish(ctx, tree, c)
		}
		if err != nil {
			w.Discard()
			return site{}, err
		}
		s.trees, s.targets = append(s.trees, tree), append(s.targets, target)
	}
	return s, nil
}

// dropWorkspace deletes the task's workspace, because its files no longer
// match the task's state.
func (r *run) dropWorkspace() {
	r.discard(r.task.Workspace)
	r.task.Workspace = ""
}

// change returns the nth target's saved work, or its bare head.
func (r *run) change(ctx context.Context, n int) (mirror.Change, error) {
	target := r.task.Targets[n]
	if !target.HasWork() {
		return mirror.At(target.Head), nil
	}
	pack, err := r.store.Artifact(ctx, r.task.ID, store.Pack(n))
	if err != nil && !errors.Is(err, store.ErrNotFound) { // a change that adds no object has no pack
		return mirror.Change{}, err
	}
	return mirror.Change{Parents: target.Work.Parents, Tree: target.Work.Tree, Pack: pack}, nil
}

// setWork stages a change as the nth target's work.
func (r *run) setWork(ctx context.Context, n int, change mirror.Change, conflicts []string) {
	target := r.task.Targets[n]
	if change.Empty {
		target.Work, change.Pack = task.Work{}, nil
	} else {
		target.Work = task.Work{Parents: change.Parents, Tree: change.Tree, At: time.Now(), Conflicts: conflicts}
	}
	r.put(ctx, store.Pack(n), change.Pack)
}

// dropWork forgets the nth target's work.
func (r *run) dropWork(ctx context.Context, n int) {
	r.setWork(ctx, n, mirror.At(r.task.Targets[n].Head), nil)
}
