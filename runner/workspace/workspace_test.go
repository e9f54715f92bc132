package workspace

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
)

func TestSavedWorkContinuesOnAnotherNode(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a; echo two >b; echo three >c")
	c := f.work("echo 1 >>a; rm b; echo new >new")
	sha := f.commit(c)

	f.mirror = f.otherNode()
	f.manager = f.mirror.manager
	tree := f.checkout("task", c)
	equal(t, f.jail(tree, "git rev-parse HEAD; git status --porcelain"), f.head+"\n M a\n D b\n?? new")
	equal(t, must(tree.Snapshot(f.ctx))(t).Tree, c.Tree)
	equal(t, must(f.otherNode().Commit(f.ctx, c, botCommit()))(t), sha)

	f.jail(tree, "git show HEAD:a >a; git show HEAD:b >b; rm new")
	f.wantChanged(must(tree.Snapshot(f.ctx))(t))
}

func TestNextTaskGetsTheUntouchedSpare(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo same >same; echo one >a; mkdir d; echo x >d/x; echo y >y")
	f.jail(f.checkout("first", At(f.head)), "echo litter >litter; echo dirty >same")
	f.awaitSpare()
	prepared := must(os.Stat(filepath.Join(f.manager.spares.list[0].files.files(), "same")))(t)

	tree := f.checkout("second", At(f.push("echo two >a; rm -r d y; echo file >d; mkdir y; echo z >y/z")))
	equal(t, os.SameFile(prepared, must(os.Stat(filepath.Join(tree.files(), "same")))(t)), true)
	equal(t, f.jail(tree, "ls; cat same a d y/z; git diff-files"), "a\nd\nsame\ny\nsame\ntwo\nfile\nz")
	f.jail(tree, "echo emas >same")
	f.wantChanged(must(tree.Snapshot(f.ctx))(t), "modified same")
}

func TestSparesAreBounded(t *testing.T) {
	t.Parallel()
	var s spares
	var deleted []string
	for i := range maxSpares + 2 {
		name := strconv.Itoa(i)
		reserved, evicted := s.reserve(spareKey{mirror: name})
		s.finish(reserved, &pristine{dir: name})
		deleted = append(deleted, evicted...)
	}
	equal(t, deleted, []string{"0", "1"})
	equal(t, len(s.expire(time.Now().Add(time.Second))), maxSpares)
}

func TestSeveralCheckoutsShareAJail(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	tree := f.checkout("task", At(f.head))
	other := must(tree.workspace.Checkout(f.ctx, ".github", f.mirror, At(f.push("echo two >a"))))(t)
	equal(t, f.jail(other, "pwd; git -C repo show HEAD:a; git -C .github show HEAD:a"), "/task\none\ntwo")

	_, found := tree.workspace.Tree("repo", f.manager.Mirror(Remote{Key: "another"}))
	equal(t, found, false)
	for _, name := range []string{"", ".", "..", "a/b", "/a", ioDir, stateDir} {
		_, createErr := f.manager.Create(f.ctx, name)
		if _, err := tree.workspace.Checkout(f.ctx, name, f.mirror, At(f.head)); err == nil || createErr == nil {
			t.Errorf("%q was accepted as a name", name)
		}
	}
}

func TestDiscardDeletesAnythingAndFollowsNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	tree := f.checkout("task", At(f.head))
	f.jail(tree, "mkdir -p d/e; touch d/e/f; ln -s "+f.clone+" d/out; chmod 0 d/e; chmod 500 d .")
	tree.workspace.Discard()
	_, found := f.manager.Find("task")
	equal(t, found, false)
	f.manager.Close()
	equal(t, f.sh(f.data, "find workspaces -mindepth 2"), "")
	equal(t, f.sh(f.clone, "cat a"), "one")
}

func TestSweep(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	for _, id := range []string{"old", "busy", "new"} {
		w := must(f.manager.Create(f.ctx, id))(t)
		if id != "new" {
			ok(t, os.Chtimes(w.Dir(), time.Time{}, time.Now().Add(-2*time.Hour)))
		}
	}
	live, dead := f.open(f.data), f.open(f.data)
	ok(t, dead.disk.alive.Close())

	f.manager.Sweep(f.ctx, func(id string) bool { return id == "busy" })
	equal(t, f.sh(f.manager.disk.tasks(), "ls"), "busy\nnew")
	equal(t, []bool{exists(f.manager.disk.scratch), exists(live.disk.scratch), exists(dead.disk.scratch)}, []bool{true, true, false})
}

func TestFreeSpaceRule(t *testing.T) {
	t.Parallel()
	preferred := t.TempDir()
	m := must(New(Options{DataDir: t.TempDir(), PreferredBase: preferred}))(t)
	defer m.Close()
	equal(t, strings.HasPrefix(must(m.Create(t.Context(), "task"))(t).Dir(), preferred), true)

	b := must(firstWithRoom(m.bases, func(dir string) uint64 {
		if dir == m.disk.dir {
			return minFree
		}
		return minFree - 1
	}))(t)
	equal(t, b.dir, m.disk.dir)
	_, err := firstWithRoom(m.bases, func(string) uint64 { return minFree - 1 })
	wantFailure(t, err, failure.Infrastructure, "512 MiB")
}
