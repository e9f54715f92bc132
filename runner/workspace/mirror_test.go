package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sourcegraph/conc/pool"

	"github.com/moltenhub-app/moltenhub/runner/failure"
)

func TestFetchAndRefs(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	f.sh(f.origin, "git update-ref refs/heads/-x main; git branch trunk main; git symbolic-ref HEAD refs/heads/trunk; git update-ref refs/pull/1/head main")
	equal(t, must(f.mirror.Fetch(f.ctx, mainRef, mainRef, "refs/heads/gone", "refs/heads/-x", "refs/pull/1/head"))(t),
		map[string]string{mainRef: f.head, "refs/heads/-x": f.head, "refs/pull/1/head": f.head})
	equal(t, must(f.mirror.Refs(f.ctx, "refs/heads/m*", "--upload-pack=false"))(t), RemoteRefs{"trunk", map[string]string{mainRef: f.head}})

	f.sh(f.origin, "git update-ref -d refs/heads/-x; git update-ref refs/heads/-x/y main")
	equal(t, must(f.mirror.Fetch(f.ctx, "refs/heads/-x", "refs/heads/-x/y"))(t), map[string]string{"refs/heads/-x/y": f.head})
	rewritten := f.push("git commit -q --amend -m other")
	equal(t, must(f.mirror.Fetch(f.ctx, mainRef))(t)[mainRef], rewritten)

	for _, ref := range []string{"--all", "refs/heads/*", "refs/heads/a:b", "refs/heads/../x", "refs/heads/"} {
		_, err := f.mirror.Fetch(f.ctx, ref)
		wantFailure(t, err, failure.User, "not a valid branch name")
	}
	wantFailure(t, f.mirror.Ensure(f.ctx, strings.Repeat("a", 40)), failure.User, "no longer has")
}

func TestUnusableRemotes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	mark := filepath.Join(t.TempDir(), "ran")
	for url, cause := range map[string]string{
		f.origin:                      "is empty",
		f.origin + "-not":             "not found",
		"--upload-pack=touch " + mark: "not found",
		"ext::touch " + mark:          "not found",
	} {
		r := f.manager.Mirror(Remote{Key: url, URL: url})
		_, err := r.Fetch(f.ctx, mainRef)
		wantFailure(t, err, failure.User, cause)
		_, err = r.Refs(f.ctx)
		wantFailure(t, err, failure.User, cause)
	}
	equal(t, exists(mark), false)
}

func TestReadingCommits(t *testing.T) {
	t.Parallel()
	f := newFixture(t, fmt.Sprintf("mkdir d; printf 'x\n\n' >'d/a b'; ln -s 'd/a b' link; ln -s ../x out; : >-e; truncate -s %d big", MaxReadFile+1000))
	equal(t, f.read(f.head, "link"), "x\n\n")
	equal(t, f.read(f.head, "./-e"), "")
	equal(t, must(f.mirror.Files(f.ctx, f.head))(t), []string{"-e", "big", "d/a b", "link", "out"})
	for _, path := range []string{"none", "d", "out", "../x", "/etc/passwd", "link/x", "a\nb"} {
		if _, err := f.mirror.ReadFile(f.ctx, f.head, path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%q: %v", path, err)
		}
	}
	for path, want := range map[string]bool{"": true, ".": true, "d/": true, "link": false, "none": false, "..": false} {
		equal(t, must(f.mirror.IsDir(f.ctx, f.head, path))(t), want)
	}
	_, err := f.mirror.ReadFile(f.ctx, f.head, "big")
	wantFailure(t, err, failure.User, "larger than 8 MiB")
	if _, err := f.mirror.Files(f.ctx, "--help"); err == nil {
		t.Error("an option was accepted as a commit")
	}
}

func TestDiffFromADistantMergeBase(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "seq 20 >old; echo a >edit; echo bye >gone")
	f.sh(f.origin, `{ from="from `+f.head+`"; for i in $(seq 300); do
		printf 'commit refs/heads/main\ncommitter m <m@example.com> %d +0000\ndata 0\n%s\n' $((1700000000+i)) "${from:-M 644 inline n
data ${#i}
$i}"; from=; done; } | git fast-import --quiet`)
	head := f.push(`git checkout -qb pr; git mv old 'né w'; echo b >>edit; rm gone; printf '\0' >bin; echo '* -diff' >.gitattributes`)
	equal(t, f.sh(f.origin, "git rev-list --count pr..main"), "300")

	equal(t, must(f.mirror.MergeBase(f.ctx, f.sh(f.origin, "git rev-parse main"), head))(t), f.head)
	equal(t, must(f.mirror.Changed(f.ctx, f.head, head))(t), []FileChange{
		{Path: ".gitattributes", Status: Added, Added: 1},
		{Path: "bin", Status: Added, Binary: true},
		{Path: "edit", Status: Modified, Added: 1},
		{Path: "gone", Status: Removed, Deleted: 1},
		{Path: "né w", OldPath: "old", Status: Renamed},
	})
	var diff strings.Builder
	ok(t, f.otherNode().Diff(f.ctx, f.head, head, &diff))
	for _, want := range []string{"@@ -1 +1,2 @@\n a\n+b\n", "rename to né w\n"} {
		equal(t, strings.Count(diff.String(), want), 1)
	}
	_, err := f.mirror.MergeBase(f.ctx, head, f.push("git checkout -q --orphan apart"))
	wantFailure(t, err, failure.User, "no history in common")
}

func TestManyTasksAndProcessesShareAMirror(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	managers := []*Manager{f.manager, f.open(f.data)}
	tasks := pool.New().WithErrors()
	for i := range 8 {
		m, id := managers[i%2], fmt.Sprint("task-", i)
		w := must(m.Create(f.ctx, id))(t)
		tasks.Go(func() error { return publishEdit(f, w, m.Mirror(f.mirror.remote), id) })
	}
	ok(t, tasks.Wait())
	equal(t, f.sh(f.origin, "git fsck; for i in 0 1 2 3 4 5 6 7; do git show task-$i:edit; done"),
		"task-0task-1task-2task-3task-4task-5task-6task-7")
}

// publishEdit is a task's whole use of git.
func publishEdit(f *fixture, w *Workspace, r *Mirror, branch string) error {
	heads, err := r.Fetch(f.ctx, mainRef)
	if err != nil {
		return err
	}
	tree, err := w.Checkout(f.ctx, "repo", r, At(heads[mainRef]))
	if err != nil {
		return err
	}
	if err := writeFiles(tree.files(), map[string]string{"edit": branch}); err != nil {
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
		"removed":        `rm -rf "$PWD"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, "echo one >a")
			must(f.mirror.Fetch(f.ctx, mainRef))(t)
			live := f.checkout("live", f.work("echo saved >saved"))
			f.sh(f.mirror.dir, harm)
			f.push("echo two >b")

			ok(t, publishEdit(f, must(f.manager.Create(f.ctx, "next"))(t), f.mirror, "next"))
			f.wantChanged(must(live.Snapshot(f.ctx))(t), "added saved")
			equal(t, f.jail(live, "git show HEAD:a"), "one")
		})
	}
}

func TestRemoveMirror(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	tree := f.checkout("task", At(f.head))
	sha := f.commit(f.work("echo two >a"))
	ok(t, f.manager.RemoveMirror(f.ctx, "origin"))
	equal(t, exists(f.mirror.dir), false)
	equal(t, f.jail(tree, "cat a"), "one")
	wantFailure(t, f.mirror.Push(f.ctx, sha, "work", ""), failure.Transient, "lost the commit")
	f.wantChanged(must(tree.Snapshot(f.ctx))(t))
}

func TestTidyKeepsUnreachableObjects(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	first := f.work("echo first >a")
	sha := f.commit(first)
	f.work("echo other >a")
	f.sh(f.mirror.dir, fmt.Sprintf("for i in $(seq %d); do echo %s >refs/tips/$i; done; touch objects/pack/tmp_pack_x", maxTips+5, f.head))

	ok(t, f.mirror.tidy(f.ctx))
	equal(t, f.sh(f.mirror.dir, "ls refs/tips | wc -l; ls objects/pack | grep -vc idx"), fmt.Sprint(maxTips, "\n1"))
	equal(t, f.read(sha, "a"), "first\n")
}
