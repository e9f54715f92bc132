package mirror

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func TestImportRefuses(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	// craft packs a tree of one entry, and the blob "x" if asked to.
	craft := func(entry, more string) Change {
		tree := f.Sh(f.Clone, `x=$(echo x | git hash-object -w --stdin); tree=$(printf "`+entry+`\n" | git mktree --missing)
			printf '%s\n' $tree `+more+` | git pack-objects -q --stdout >../pack; echo $tree`)
		return Change{Parents: []string{f.Head}, Tree: tree, Pack: check.Must(os.ReadFile(filepath.Join(f.Clone, "../pack")))(t)}
	}
	good := craft(`100644 blob $x\tfile`, "$x")
	with := func(pack []byte) Change { return Change{Parents: good.Parents, Tree: good.Tree, Pack: pack} }
	for _, test := range []struct {
		change Change
		cause  string
	}{
		{craft(`100644 blob $x\t.git`, "$x"), "integrity"},
		{craft(`100644 blob $x\t.GiT`, "$x"), "integrity"},
		{craft(`100644 blob $x\tgit~1`, "$x"), "integrity"},
		{craft(`100644 blob $x\t..`, "$x"), "integrity"},
		{craft(`120000 blob $x\t.gitmodules`, "$x"), "integrity"},
		{craft(`100644 blob $x\tfile`, ""), "integrity"},
		{craft(`160000 commit `+f.Head+`\tsub`, ""), `submodule or git directory at "sub"`},
		{with(good.Pack[:len(good.Pack)-1]), "integrity"},
		{with(nil), "integrity"},
		{with(make([]byte, MaxPack+1)), "larger than 100 MiB"},
	} {
		check.Failure(t, f.mirror.Import(f.ctx, test.change), failure.Agent, test.cause)
		check.Equal(t, check.Must(f.mirror.missing(f.ctx, []string{test.change.Tree}))(t), []string{test.change.Tree})
	}
	check.OK(t, f.mirror.Import(f.ctx, good))
	check.Equal(t, f.read(good.Tree, "file"), "x\n")
}

func TestPush(t *testing.T) {
	t.Parallel()
	eachTransport(t, "echo one >a", func(t *testing.T, f *fixture) {
		sha, rival := f.commit(f.work("echo two >a")), f.commit(f.work("echo three >a"))
		next := f.commit(At(sha))
		wantMoved := func(err error) {
			t.Helper()
			if !errors.Is(err, ErrMoved) {
				t.Errorf("got %v, want ErrMoved", err)
			}
		}
		check.OK(t, f.mirror.Push(f.ctx, sha, "-work", ""))
		check.OK(t, f.mirror.Push(f.ctx, sha, "-work", ""))
		wantMoved(f.mirror.Push(f.ctx, next, "-work", ""))
		wantMoved(f.mirror.Push(f.ctx, next, "-work", f.Head))
		wantMoved(f.mirror.Push(f.ctx, next, "deleted", sha))
		check.Failure(t, f.mirror.Push(f.ctx, next, "-work/below", ""), failure.User, "clashes")
		if f.mirror.Push(f.ctx, rival, "-work", sha) == nil {
			t.Error("history was overwritten")
		}
		check.OK(t, f.mirror.Push(f.ctx, next, "-work", sha))
		check.OK(t, f.mirror.Push(f.ctx, next, "-work", sha))
		check.Equal(t, f.Sh(f.Bare, "git log -1 --format='%H|%an|%ce|%ct|%B' refs/heads/-work"), next+"|app[bot]|app@example.com|1700000000|Fix it")
	})
}

func TestPushSendsOnlyTheChangeAfterTheBaseMoved(t *testing.T) {
	t.Parallel()
	eachTransport(t, "for i in $(seq 30); do echo $i >$i; done", func(t *testing.T, f *fixture) {
		sha := f.commit(f.work("echo new >new"))
		f.Push("echo moved >1")
		f.Sh(f.Bare, "git config receive.unpackLimit 1")
		check.OK(t, f.mirror.Push(f.ctx, sha, "work", ""))
		// A commit, a tree, a file, and the tree's delta base.
		check.Equal(t, f.Sh(f.Bare, "git count-objects -v | grep in-pack"), "in-pack: 4")
	})
}

func TestRebase(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "seq 10 >a")
	root := f.Head
	f.Head = f.Push("echo dropped >dropped")
	c := f.work("echo agent >>a")
	rebase := func(onto string, wantConflicts ...string) Change {
		t.Helper()
		rebased, conflicts, err := f.otherNode().Rebase(f.ctx, c, onto)
		check.OK(t, err)
		check.Equal(t, conflicts, wantConflicts)
		check.Equal(t, rebased.Parents, []string{onto})
		check.Equal(t, check.Must(f.mirror.Unresolved(f.ctx, rebased))(t), wantConflicts)
		return rebased
	}

	pushed := f.Push("sed -i 1s/1/person/ a")
	check.Equal(t, errors.Is(f.mirror.Push(f.ctx, f.commit(c), "main", f.Head), ErrMoved), true)
	check.OK(t, f.mirror.Push(f.ctx, f.commit(rebase(pushed)), "main", pushed))
	check.Equal(t, f.Sh(f.Bare, "git show main:a | sed -n '1p;$p'"), "person\nagent")

	forced := rebase(f.Push("git reset -q --hard " + root + "; echo other >other"))
	check.Equal(t, f.files(forced.Tree), []string{"a", "other"})
	check.Equal(t, f.read(forced.Tree, "a"), "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\nagent\n")

	check.Equal(t, rebase(f.Push("echo agent >>a")).Empty, true)
	rebase(f.Push("sed -i s/agent/person/ a"), "a")
}
