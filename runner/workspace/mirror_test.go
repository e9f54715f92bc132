package workspace

import (
	"fmt"
	"testing"

	"github.com/sourcegraph/conc/pool"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/origin"
)

func TestCheckoutOfABranchOutlivesARebuild(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	live := f.checkout("live", mirror.At(f.Push("git checkout -b side; echo two >a")))
	f.Sh(f.mirrorDir(), "rm HEAD")

	check.Must(f.mirror.Fetch(f.ctx, origin.Main))(t)
	check.Equal(t, f.jail(live, "git show HEAD:a"), "two")
}

func TestAJailReadsNoUnpublishedWorkButItsOwn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	const everything = "git cat-file --batch-all-objects --batch | grep -ax '[a-z]* work' | sort"
	f.commit(f.work("echo held work >held"))
	pushed := f.commit(f.work("echo pushed work >pushed"))
	check.OK(t, f.mirror.Push(f.ctx, pushed, "side", ""))
	check.Equal(t, f.jail(f.checkout("other", mirror.At(f.Head)), everything), "")

	// Neither commit has come from the remote.
	tree := f.checkout("own", mirror.At(pushed))
	f.jail(tree, "echo own work >own")
	own := f.checkout("proof", mirror.At(f.commit(check.Must(tree.Snapshot(f.ctx))(t))))
	check.Equal(t, f.jail(own, "git fsck; git rev-list --count HEAD; "+everything), "3\nown work\npushed work")
}

func TestManyTasksAndProcessesShareAMirror(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	managers := []*Manager{f.manager, f.open(f.data)}
	tasks := pool.New().WithErrors()
	for i := range 8 {
		m, id := managers[i%2], fmt.Sprint("task-", i)
		w := check.Must(m.Create(f.ctx, id))(t)
		tasks.Go(func() error { return publishEdit(f, w, m.Mirrors.Of(f.remote), id) })
	}
	check.OK(t, tasks.Wait())
	check.Equal(t, f.Sh(f.Bare, "git fsck; for i in 0 1 2 3 4 5 6 7; do git show task-$i:edit; done"),
		"task-0task-1task-2task-3task-4task-5task-6task-7")
}

// publishEdit is a task's whole use of git.
func publishEdit(f *fixture, w *Workspace, r *mirror.Mirror, branch string) error {
	heads, err := r.Fetch(f.ctx, origin.Main)
	if err != nil {
		return err
	}
	tree, err := w.Checkout(f.ctx, "repo", r, mirror.At(heads[origin.Main]))
	if err != nil {
		return err
	}
	if err := disk.WriteFiles(tree.files(), map[string]string{"edit": branch}); err != nil {
		return err
	}
	c, err := tree.Snapshot(f.ctx)
	if err != nil {
		return err
	}
	sha, err := r.Commit(f.ctx, c, botCommit())
	if err != nil {
		return err
	}
	return r.Push(f.ctx, sha, branch, "")
}

func TestMirrorRecovers(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]string{
		"stale locks":    "for ref in refs/tips/*; do touch $ref.lock; done; touch packed-refs.lock objects/pack/tmp_pack_x",
		"cut packs":      "chmod u+w objects/pack/*; truncate -s 40 objects/pack/*.pack",
		"empty indexes":  "chmod u+w objects/pack/*; truncate -s 0 objects/pack/*.idx",
		"lost objects":   "rm -f objects/pack/*",
		"empty ref":      "truncate -s 0 refs/tips/*",
		"lost HEAD":      "rm HEAD",
		"garbled config": "echo '[' >config",
		"lost history":   "rm -f $(ls -tr objects/pack/*.pack | head -1 | sed s/pack$/*/)",
		"removed":        `rm -rf "$PWD"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, "echo one >a")
			check.Must(f.mirror.Fetch(f.ctx, origin.Main))(t)
			live := f.checkout("live", f.work("echo saved >saved"))
			f.Sh(f.mirrorDir(), harm)
			f.Push("echo two >b")

			check.OK(t, publishEdit(f, check.Must(f.manager.Create(f.ctx, "next"))(t), f.mirror, "next"))
			f.wantChanged(check.Must(live.Snapshot(f.ctx))(t), "added saved")
			check.Equal(t, f.jail(live, "git show HEAD:a"), "one")
		})
	}
}

func TestRemoveMirror(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	tree := f.checkout("task", mirror.At(f.Head))
	sha := f.commit(f.work("echo two >a"))
	check.OK(t, f.manager.RemoveMirror(f.ctx, "origin"))
	check.Equal(t, disk.Exists(f.mirrorDir()), false)
	check.Equal(t, f.jail(tree, "cat a"), "one")
	check.Failure(t, f.mirror.Push(f.ctx, sha, "work", ""), failure.Transient, "lost the commit")
	f.wantChanged(check.Must(tree.Snapshot(f.ctx))(t))
}

func TestMergeWithConflicts(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `echo base >'té xt'; echo base >deleted; printf '\0base' >bin; printf '<<<<<<< example\n' >doc`)
	base := f.Push(`echo main >'té xt'; rm deleted; printf '\0main' >bin; echo '>>>>>>> main' >fixture; ` + submodule)
	head := f.Push(`git checkout -qb pr ` + f.Head + `; echo pr >'té xt'; echo pr >deleted; printf '\0pr' >bin`)

	c, conflicts, err := f.otherNode().Merge(f.ctx, head, base)
	check.OK(t, err)
	check.Equal(t, conflicts, []string{"bin", "deleted", "té xt"})
	check.Equal(t, check.Must(f.mirror.Unresolved(f.ctx, c))(t), []string{"té xt"})
	check.Equal(t, []string{f.read(c.Tree, "bin"), f.read(c.Tree, "deleted")}, []string{"\x00pr", "pr\n"})

	tree := f.checkout("task", c)
	f.jail(tree, `git show MERGE_HEAD:bin >bin; echo both >'té xt'; rm deleted; printf 'Title\n=======\n' >>doc`)
	resolved := check.Must(tree.Snapshot(f.ctx))(t)
	check.Equal(t, check.Must(f.mirror.Unresolved(f.ctx, resolved))(t), nil)
	sha := f.commit(resolved)
	check.OK(t, f.mirror.Push(f.ctx, sha, "pr", head))
	check.Equal(t, f.Sh(f.Bare, "git fsck; git log -1 --format=%P pr"), head+" "+base)
	check.Equal(t, f.Sh(f.Bare, "git ls-tree --name-only pr sub"), "sub")

	again, _, err := f.mirror.Merge(f.ctx, sha, base)
	check.OK(t, err)
	f.wantChanged(again)
}
