package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
	"github.com/moltenhub-app/moltenhub/runner/workspace/index"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

// What the server keeps about a checkout, out of the jail's reach.
const (
	gitDir      = "git"     // the jail's read-only .git
	objectsLink = "objects" // leads to the mirror's objects
	baseRecord  = "base"    // the record that snapshots start from
	lastRecord  = "last"    // the record of the latest snapshot
)

// Tree is a checkout in a workspace. Its methods must not overlap each other
// or a jail that is writing to it.
type Tree struct {
	workspace *Workspace
	mirror    *mirror.Mirror
	name      string
	parents   []string
}

// Checkout makes a fresh checkout, replacing any of that name. HEAD is the
// change's first parent, and its work is in the files, uncommitted.
func (w *Workspace) Checkout(ctx context.Context, name string, r *mirror.Mirror, c mirror.Change) (*Tree, error) {
	if err := checkName(name); err != nil {
		return nil, fmt.Errorf("check out: %w", err)
	}
	t := &Tree{workspace: w, mirror: r, name: name, parents: slices.Clone(c.Parents)}
	err := r.With(ctx, c, nil, func() error {
		fresh, err := w.manager.spares.obtain(ctx, w.base, r, c)
		if err != nil {
			return err
		}
		if err := t.install(ctx, fresh, c); err != nil {
			w.base.Remove(ctx, fresh.dir)
			return err
		}
		return os.RemoveAll(fresh.dir)
	})
	if err != nil {
		return nil, fmt.Errorf("check out %s: %w", name, err)
	}
	w.manager.spares.prepare(ctx, w.base, r, c.Parents[0])
	return t, nil
}

// install gives untouched files their git directory and moves both into the
// workspace. The state goes first and comes last: it marks a whole checkout.
func (t *Tree) install(ctx context.Context, fresh *pristine, c mirror.Change) error {
	state := filepath.Join(fresh.dir, "state")
	jailIndex := filepath.Join(state, gitDir, "index")
	files := map[string]string{
		"HEAD":                    c.Parents[0] + "\n",
		"config":                  "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n\tquotePath = false\n[gc]\n\tauto = 0\n",
		"info/attributes":         git.ExactBytes,
		"objects/info/alternates": path.Join(jailMirrors, t.name) + "\n",
	}
	if len(c.Parents) > 1 {
		files["MERGE_HEAD"] = strings.Join(c.Parents[1:], "\n") + "\n"
	}
	if err := errors.Join(
		disk.MakeDirs(state, gitDir+"/refs/heads", gitDir+"/objects/pack"),
		disk.MakeDirs(fresh.files(), ".git"), // the mount point
		disk.WriteFiles(filepath.Join(state, gitDir), files),
		os.Symlink(t.mirror.Objects(), filepath.Join(state, objectsLink)),
		fresh.handOver(jailIndex),
		writeRecord(filepath.Join(state, baseRecord), jailIndex, c),
	); err != nil {
		return err
	}
	if err := t.mirror.Supplement(ctx, filepath.Join(state, gitDir, "objects"), c.Parents); err != nil {
		return err
	}
	if c.Tree != "" && !c.Empty {
		// The agent's index is HEAD's, so that a plain "git diff" shows the work.
		if _, err := fresh.git(t.mirror, "read-tree", "--reset", c.Parents[0]).Run(ctx); err != nil {
			return err
		}
		if err := errors.Join(os.Remove(jailIndex), index.Copy(jailIndex, fresh.index(), ownInJail)); err != nil {
			return err
		}
	}
	w := t.workspace
	for _, old := range []string{t.state(), t.files()} {
		if err := w.base.Discard(ctx, old); err != nil {
			return err
		}
	}
	if err := os.Rename(fresh.files(), t.files()); err != nil {
		return err
	}
	return os.Rename(state, t.state())
}

// Tree returns the checkout of that name, if there is a whole one of r.
func (w *Workspace) Tree(name string, r *mirror.Mirror) (*Tree, bool) {
	if checkName(name) != nil {
		return nil, false
	}
	t := &Tree{workspace: w, mirror: r, name: name}
	objects, _ := os.Readlink(t.state(objectsLink))
	c, err := readRecord(t.state(baseRecord))
	if err != nil || objects != r.Objects() || !disk.Exists(t.files()) {
		return nil, false
	}
	t.parents = c.Parents
	return t, true
}

// Path returns the checkout's directory in the jail.
func (t *Tree) Path() string { return path.Join(JailRoot, t.name) }

func (t *Tree) files() string { return filepath.Join(t.workspace.dir, t.name) }

func (t *Tree) state(elem ...string) string {
	return filepath.Join(t.workspace.dir, stateDir, t.name, filepath.Join(elem...))
}

// writeRecord saves an index beside the change that it holds, which brings
// the index's objects back if the mirror is rebuilt.
func writeRecord(dir, file string, c mirror.Change) error {
	change, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if err := disk.WriteFiles(dir, map[string]string{"change": string(change)}); err != nil {
		return err
	}
	// Git replaces an index and never writes into one, so a link is a copy.
	return os.Link(file, filepath.Join(dir, "index"))
}

func readRecord(dir string) (c mirror.Change, err error) {
	change, err := os.ReadFile(filepath.Join(dir, "change"))
	if err != nil {
		return c, err
	}
	if err := json.Unmarshal(change, &c); err != nil {
		return c, err
	}
	return c, c.Validate()
}
