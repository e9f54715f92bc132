package mirror

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/origin"
)

func TestFetch(t *testing.T) {
	t.Parallel()
	eachTransport(t, "echo one >a", func(t *testing.T, f *fixture) {
		f.Sh(f.Bare, "git update-ref refs/heads/-x main; git branch trunk main; git symbolic-ref HEAD refs/heads/trunk; git update-ref refs/pull/1/head main")
		check.Equal(t, check.Must(f.mirror.Fetch(f.ctx, origin.Main, origin.Main, "refs/heads/gone", "refs/heads/-x", "refs/pull/1/head"))(t),
			map[string]string{origin.Main: f.Head, "refs/heads/-x": f.Head, "refs/pull/1/head": f.Head})
		check.Equal(t, check.Must(f.store.Of(Remote{Key: "path", URL: f.Bare}).DefaultBranch(f.ctx))(t), "trunk")

		f.Sh(f.Bare, "git update-ref -d refs/heads/-x; git update-ref refs/heads/-x/y main")
		check.Equal(t, check.Must(f.mirror.Fetch(f.ctx, "refs/heads/-x", "refs/heads/-x/y"))(t), map[string]string{"refs/heads/-x/y": f.Head})
		rewritten := f.Push("git commit -q --amend -m other")
		check.Equal(t, check.Must(f.mirror.Fetch(f.ctx, origin.Main))(t)[origin.Main], rewritten)

		for _, ref := range []string{"--all", "refs/heads/*", "refs/heads/a:b", "refs/heads/../x", "refs/heads/"} {
			_, err := f.mirror.Fetch(f.ctx, ref)
			check.Failure(t, err, failure.User, "not a valid branch name")
		}
		check.Failure(t, f.mirror.Ensure(f.ctx, strings.Repeat("a", 40)), failure.User, "no longer has")
	})
}

func TestUnusableRemotes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	mark := filepath.Join(t.TempDir(), "ran")
	for url, cause := range map[string]string{
		f.Bare:                        "is empty",
		f.Bare + "-not":               "not found",
		"--upload-pack=touch " + mark: "not found",
		"ext::touch " + mark:          "not found",
	} {
		r := f.store.Of(Remote{Key: url, URL: url})
		_, err := r.Fetch(f.ctx, origin.Main)
		check.Failure(t, err, failure.User, cause)
		_, err = r.DefaultBranch(f.ctx)
		check.Failure(t, err, failure.User, cause)
	}
	check.Equal(t, disk.Exists(mark), false)
	_, err := f.store.Of(Remote{Key: "hosted", URL: f.Serve(f.Backend().ServeHTTP), Token: token("secret")}).Fetch(f.ctx, origin.Main)
	check.Failure(t, err, failure.User, "is empty")
}

func TestReadingCommits(t *testing.T) {
	t.Parallel()
	f := newFixture(t, fmt.Sprintf("mkdir d; printf 'x\n\n' >'d/a b'; ln -s 'd/a b' link; ln -s ../x out; : >-e; truncate -s %d big", MaxReadFile+1000))
	check.Equal(t, f.read(f.Head, "link"), "x\n\n")
	check.Equal(t, f.read(f.Head, "./-e"), "")
	check.Equal(t, f.files(f.Head), []string{"-e", "big", "d/a b", "link", "out"})
	for _, path := range []string{"none", "d", "out", "../x", "/etc/passwd", "link/x", "a\nb"} {
		if _, err := f.mirror.ReadFile(f.ctx, f.Head, path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%q: %v", path, err)
		}
	}
	for path, want := range map[string]bool{"": true, ".": true, "d/": true, "link": false, "none": false, "..": false} {
		check.Equal(t, check.Must(f.mirror.IsDir(f.ctx, f.Head, path))(t), want)
	}
	_, err := f.mirror.ReadFile(f.ctx, f.Head, "big")
	check.Failure(t, err, failure.User, "larger than 8 MiB")
	if _, err := f.mirror.Blobs(f.ctx, "--help", nil); err == nil {
		t.Error("an option was accepted as a commit")
	}
}

func TestDiffFromADistantMergeBase(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "seq 20 >old; echo a >edit; echo bye >gone")
	f.Sh(f.Bare, `{ from="from `+f.Head+`"; for i in $(seq 300); do
		printf 'commit refs/heads/main\ncommitter m <m@example.com> %d +0000\ndata 0\n%s\n' $((1700000000+i)) "${from:-M 644 inline n
data ${#i}
$i}"; from=; done; } | git fast-import --quiet`)
	head := f.Push(`git checkout -qb pr; git mv old 'né w'; echo b >>edit; rm gone; printf '\0' >bin; echo '* -diff' >.gitattributes`)
	check.Equal(t, f.Sh(f.Bare, "git rev-list --count pr..main"), "300")

	check.Equal(t, check.Must(f.mirror.MergeBase(f.ctx, f.Sh(f.Bare, "git rev-parse main"), head))(t), f.Head)
	check.Equal(t, check.Must(f.mirror.Changed(f.ctx, f.Head, head))(t), []FileChange{
		{Path: ".gitattributes", Status: Added, Added: 1},
		{Path: "bin", Status: Added, Binary: true},
		{Path: "edit", Status: Modified, Added: 1},
		{Path: "gone", Status: Removed, Deleted: 1},
		{Path: "né w", OldPath: "old", Status: Renamed},
	})
	var diff strings.Builder
	check.OK(t, f.otherNode().Diff(f.ctx, f.Head, head, &diff))
	for _, want := range []string{"@@ -1 +1,2 @@\n a\n+b\n", "rename to né w\n"} {
		check.Equal(t, strings.Count(diff.String(), want), 1)
	}
	_, err := f.mirror.MergeBase(f.ctx, head, f.Push("git checkout -q --orphan apart"))
	check.Failure(t, err, failure.User, "no history in common")
}

func TestTidyKeepsUnreachableObjects(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	first := f.work("echo first >a")
	sha := f.commit(first)
	f.commit(f.work("echo other >a"))
	f.Sh(f.mirror.dir, fmt.Sprintf("for i in $(seq %d); do echo %s >refs/tips/$i; done; touch objects/pack/tmp_pack_x", maxTips+5, f.Head))

	check.OK(t, f.mirror.tidy(f.ctx))
	check.Equal(t, f.Sh(f.mirror.dir, "ls refs/tips | wc -l; for dir in objects unpublished; do ls $dir/pack | grep -vc idx; done"), fmt.Sprint(maxTips, "\n1\n1"))
	check.Equal(t, f.read(sha, "a"), "first\n")
}

func TestAnOldMalformedCommitIsNoDamage(t *testing.T) {
	t.Parallel()
	eachTransport(t, "echo one >a", func(t *testing.T, f *fixture) {
		f.Sh(f.Bare, `git update-ref refs/heads/main $(git cat-file commit main | sed '/^author/s/ +0000$/ +051800/' | git hash-object -t commit -w --stdin --literally); ! git fsck`)
		check.Must(f.mirror.Fetch(f.ctx, origin.Main))(t)
		check.OK(t, f.mirror.Mend(f.ctx))
		check.Equal(t, len(f.mirror.tips()), 1)
	})
}
