package workspace

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func TestSavedWorkContinuesOnAnotherNode(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a; echo two >b; echo three >c")
	c := f.work("echo 1 >>a; rm b; echo new >new")
	sha := f.commit(c)

	f.manager = f.open(t.TempDir())
	f.mirror = f.manager.Mirrors.Of(f.remote)
	tree := f.checkout("task", c)
	check.Equal(t, f.jail(tree, "git rev-parse HEAD; git status --porcelain"), f.Head+"\n M a\n D b\n?? new")
	check.Equal(t, check.Must(tree.Snapshot(f.ctx))(t).Tree, c.Tree)
	check.Equal(t, check.Must(f.otherNode().Commit(f.ctx, c, botCommit()))(t), sha)

	f.jail(tree, "git show HEAD:a >a; git show HEAD:b >b; rm new")
	f.wantChanged(check.Must(tree.Snapshot(f.ctx))(t))
}

func TestNextTaskGetsTheUntouchedSpare(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo same >same; echo one >a; mkdir d; echo x >d/x; echo y >y")
	f.jail(f.checkout("first", mirror.At(f.Head)), "echo litter >litter; echo dirty >same")
	f.awaitSpare()
	prepared := check.Must(os.Stat(filepath.Join(f.manager.spares.list[0].files.files(), "same")))(t)

	tree := f.checkout("second", mirror.At(f.Push("echo two >a; rm -r d y; echo file >d; mkdir y; echo z >y/z")))
	check.Equal(t, os.SameFile(prepared, check.Must(os.Stat(filepath.Join(tree.files(), "same")))(t)), true)
	check.Equal(t, f.jail(tree, "ls; cat same a d y/z; git diff-files"), "a\nd\nsame\ny\nsame\ntwo\nfile\nz")
	f.jail(tree, "echo emas >same")
	f.wantChanged(check.Must(tree.Snapshot(f.ctx))(t), "modified same")
}

func TestSeveralCheckoutsShareAJail(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	tree := f.checkout("task", mirror.At(f.Head))
	other := check.Must(tree.workspace.Checkout(f.ctx, ".github", f.mirror, mirror.At(f.Push("echo two >a"))))(t)
	check.Equal(t, f.jail(other, "pwd; git -C repo show HEAD:a; git -C .github show HEAD:a"), "/task\none\ntwo")

	_, found := tree.workspace.Tree("repo", f.manager.Mirrors.Of(mirror.Remote{Key: "another"}))
	check.Equal(t, found, false)
	for _, name := range []string{"", ".", "..", "a/b", "/a", ioDir, stateDir} {
		_, createErr := f.manager.Create(f.ctx, name)
		if _, err := tree.workspace.Checkout(f.ctx, name, f.mirror, mirror.At(f.Head)); err == nil || createErr == nil {
			t.Errorf("%q was accepted as a name", name)
		}
	}
}

func TestDiscardDeletesAnythingAndFollowsNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	tree := f.checkout("task", mirror.At(f.Head))
	f.jail(tree, "mkdir -p d/e; touch d/e/f; ln -s "+f.Clone+" d/out; chmod 0 d/e; chmod 500 d .")
	tree.workspace.Discard()
	_, found := f.manager.Find("task")
	check.Equal(t, found, false)
	f.manager.Close()
	check.Equal(t, f.Sh(f.data, "find workspaces -mindepth 2"), "")
	check.Equal(t, f.Sh(f.Clone, "cat a"), "one")
}

func TestSweep(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	for _, id := range []string{"old", "busy", "new"} {
		w := check.Must(f.manager.Create(f.ctx, id))(t)
		if id != "new" {
			check.OK(t, os.Chtimes(w.Dir(), time.Time{}, time.Now().Add(-2*time.Hour)))
		}
	}
	check.OK(t, f.manager.Sweep(f.ctx, func(id string) bool { return id == "busy" }))
	check.Equal(t, f.Sh(tasksIn(f.manager.dataDisk()), "ls"), "busy\nnew")
}

func TestFreeSpaceRule(t *testing.T) {
	t.Parallel()
	preferred := t.TempDir()
	m := check.Must(New(Options{DataDir: t.TempDir(), PreferredBase: preferred}))(t)
	defer m.Close()
	check.Equal(t, strings.HasPrefix(check.Must(m.Create(t.Context(), "task"))(t).Dir(), preferred), true)

	b := check.Must(firstWithRoom(m.bases, func(base *disk.Disk) uint64 {
		if base == m.dataDisk() {
			return minFree
		}
		return minFree - 1
	}))(t)
	check.Equal(t, b.Dir, m.dataDisk().Dir)
	_, err := firstWithRoom(m.bases, func(*disk.Disk) uint64 { return minFree - 1 })
	check.Failure(t, err, failure.Infrastructure, "512 MiB")
}

func TestSparesAreBounded(t *testing.T) {
	t.Parallel()
	var s spares
	for range sparesEach + 1 {
		s.reserve(t.Context(), place{repository: "busy"})
	}
	check.Equal(t, len(s.list), sparesEach)
	for i := range maxSpares {
		s.reserve(t.Context(), place{repository: strconv.Itoa(i)})
	}
	check.Equal(t, []string{s.list[0].repository, strconv.Itoa(len(s.list))}, []string{"0", strconv.Itoa(maxSpares)})
}

func TestARepositoryGetsAsManySparesAsItUsesAtOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	for _, task := range []string{"first", "second"} {
		f.checkout(task, mirror.At(f.Head))
		f.awaitSpare()
	}
	check.Equal(t, len(f.manager.spares.list), 1)

	f.manager.spares.building.Lock()
	f.checkout("head", mirror.At(f.Head))
	f.checkout("base", mirror.At(f.Head))
	check.Equal(t, len(f.manager.spares.list), 2)
	f.manager.spares.building.Unlock()
}
