package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/failure"
)

func TestImportRefuses(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	// craft packs a tree of one entry, and the blob "x" if asked to.
	craft := func(entry, more string) Change {
		tree := f.sh(f.clone, `x=$(echo x | git hash-object -w --stdin); tree=$(printf "`+entry+`\n" | git mktree --missing)
			printf '%s\n' $tree `+more+` | git pack-objects -q --stdout >../pack; echo $tree`)
		return Change{Parents: []string{f.head}, Tree: tree, Pack: must(os.ReadFile(filepath.Join(f.clone, "../pack")))(t)}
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
		{craft(`160000 commit `+f.head+`\tsub`, ""), `submodule or git directory at "sub"`},
		{with(good.Pack[:len(good.Pack)-1]), "integrity"},
		{with(nil), "integrity"},
		{with(make([]byte, MaxPack+1)), "larger than 100 MiB"},
	} {
		wantFailure(t, f.mirror.Import(f.ctx, test.change), failure.Agent, test.cause)
		equal(t, must(f.mirror.missing(f.ctx, []string{test.change.Tree}))(t), []string{test.change.Tree})
	}
	ok(t, f.mirror.Import(f.ctx, good))
	equal(t, f.read(good.Tree, "file"), "x\n")
}

func TestPush(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	sha, rival := f.commit(f.work("echo two >a")), f.commit(f.work("echo three >a"))
	next := f.commit(At(sha))
	wantMoved := func(err error) {
		t.Helper()
		if !errors.Is(err, ErrMoved) {
			t.Errorf("got %v, want ErrMoved", err)
		}
	}
	ok(t, f.mirror.Push(f.ctx, sha, "-work", ""))
	ok(t, f.mirror.Push(f.ctx, sha, "-work", ""))
	wantMoved(f.mirror.Push(f.ctx, next, "-work", ""))
	wantMoved(f.mirror.Push(f.ctx, next, "-work", f.head))
	wantMoved(f.mirror.Push(f.ctx, next, "deleted", sha))
	wantFailure(t, f.mirror.Push(f.ctx, next, "-work/below", ""), failure.User, "clashes")
	if f.mirror.Push(f.ctx, rival, "-work", sha) == nil {
		t.Error("history was overwritten")
	}
	ok(t, f.mirror.Push(f.ctx, next, "-work", sha))
	ok(t, f.mirror.Push(f.ctx, next, "-work", sha))
	equal(t, f.sh(f.origin, "git log -1 --format='%H|%an|%ce|%ct|%B' refs/heads/-work"), next+"|app[bot]|app@example.com|1700000000|Fix it")
}

func TestPushSendsOnlyTheChangeAfterTheBaseMoved(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "for i in $(seq 30); do echo $i >$i; done")
	sha := f.commit(f.work("echo new >new"))
	f.push("echo moved >1")
	f.sh(f.origin, "git config receive.unpackLimit 1")
	ok(t, f.mirror.Push(f.ctx, sha, "work", ""))
	// A commit, a tree, a file, and the tree's delta base.
	equal(t, f.sh(f.origin, "git count-objects -v | grep in-pack"), "in-pack: 4")
}

func TestRebase(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "seq 10 >a")
	root := f.head
	f.head = f.push("echo dropped >dropped")
	c := f.work("echo agent >>a")
	rebase := func(onto string, wantConflicts ...string) Change {
		t.Helper()
		rebased, conflicts, err := f.otherNode().Rebase(f.ctx, c, onto)
		ok(t, err)
		equal(t, conflicts, wantConflicts)
		equal(t, rebased.Parents, []string{onto})
		equal(t, must(f.mirror.Unresolved(f.ctx, rebased))(t), wantConflicts)
		return rebased
	}

	pushed := f.push("sed -i 1s/1/person/ a")
	equal(t, errors.Is(f.mirror.Push(f.ctx, f.commit(c), "main", f.head), ErrMoved), true)
	ok(t, f.mirror.Push(f.ctx, f.commit(rebase(pushed)), "main", pushed))
	equal(t, f.sh(f.origin, "git show main:a | sed -n '1p;$p'"), "person\nagent")

	forced := rebase(f.push("git reset -q --hard " + root + "; echo other >other"))
	equal(t, must(f.mirror.Files(f.ctx, forced.Tree))(t), []string{"a", "other"})
	f.wantChanged(forced, "modified a")

	f.wantChanged(rebase(f.push("echo agent >>a")))
	rebase(f.push("sed -i s/agent/person/ a"), "a")
}

func TestMergeWithConflicts(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `echo base >'té xt'; echo base >deleted; printf '\0base' >bin; printf '<<<<<<< example\n' >doc`)
	base := f.push(`echo main >'té xt'; rm deleted; printf '\0main' >bin; echo '>>>>>>> main' >fixture; ` + submodule)
	head := f.push(`git checkout -qb pr ` + f.head + `; echo pr >'té xt'; echo pr >deleted; printf '\0pr' >bin`)

	c, conflicts, err := f.otherNode().Merge(f.ctx, head, base)
	ok(t, err)
	equal(t, conflicts, []string{"bin", "deleted", "té xt"})
	equal(t, must(f.mirror.Unresolved(f.ctx, c))(t), []string{"té xt"})
	equal(t, []string{f.read(c.Tree, "bin"), f.read(c.Tree, "deleted")}, []string{"\x00pr", "pr\n"})

	tree := f.checkout("task", c)
	f.jail(tree, `git show MERGE_HEAD:bin >bin; echo both >'té xt'; rm deleted; printf 'Title\n=======\n' >>doc`)
	resolved := must(tree.Snapshot(f.ctx))(t)
	equal(t, must(f.mirror.Unresolved(f.ctx, resolved))(t), nil)
	sha := f.commit(resolved)
	ok(t, f.mirror.Push(f.ctx, sha, "pr", head))
	equal(t, f.sh(f.origin, "git fsck; git log -1 --format=%P pr"), head+" "+base)
	equal(t, slices.Contains(must(f.mirror.Files(f.ctx, sha))(t), "sub"), true)

	again, _, err := f.mirror.Merge(f.ctx, sha, base)
	ok(t, err)
	f.wantChanged(again)
}
