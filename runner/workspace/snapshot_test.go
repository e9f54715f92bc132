package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

const submodule = `mkdir sub; git update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,sub`

func TestSnapshotFindsEdits(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `echo one >a; echo two >b; mkdir d; echo deep >d/f; echo '*.log' >.gitignore; echo kept >kept.log; git add -f kept.log; `+submodule)
	for _, test := range []struct {
		script string
		want   []string
	}{
		{"true", nil},
		{"touch a; echo x >new.log; mkdir empty; mkfifo pipe; mkdir .GIT; echo x >.GIT/config", nil},
		{"rmdir sub", nil},
		{"echo 1 >>a; rm b; echo new >-n; echo more >>kept.log", []string{"added -n", "modified a", "removed b", "modified kept.log"}},
		{"chmod +x a", []string{"modified a"}},
		{"touch -r a /tmp/t; echo eno >a; touch -r /tmp/t a", []string{"modified a"}},
		{"mv a b", []string{"removed a", "modified b"}},
		{"mv d e", []string{"renamed e/f"}},
		{"rm a; mkdir a; echo x >a/x; rm -r d; echo y >d", []string{"removed a", "added a/x", "added d", "removed d/f"}},
		{"rm -r d; ln -s /etc d", []string{"added d", "removed d/f"}},
		{"rm a; git init -q a; echo x >a/x; git -C a add x; git -C a commit -qm x", []string{"removed a", "added a/x"}},
	} {
		t.Log(test.script)
		f.wantChanged(f.work(test.script), test.want...)
	}
}

func TestNoPhantomChanges(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `
		printf 'a\r\nb\r\n' >crlf.txt; printf 'a\nb\r\n' >mixed.txt; printf 'a\n' >run.bat; printf '$Id: x $\n' >id.c; echo wide >wide.ini
		printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 9\n' 0 >big.bin
		echo x >tool; chmod +x tool; ln -s nowhere link
		for name in 'é x.txt' '"q"' 'back\slash' ':(glob)*' "$(printf 'new\nline')" "$(printf 'latin\351')" README readme; do echo x >"./$name"; done
		git add -A; git commit -qm files
		printf '* text eol=lf\n*.bat eol=crlf\n*.c ident\n*.bin filter=lfs -text\n*.ini working-tree-encoding=UTF-16\n' >.gitattributes
		git add .gitattributes; git commit -qm attributes; git push -q origin HEAD; git rev-parse HEAD >../head; rm .gitattributes; git checkout -qb other`)
	tree := f.checkout("task", mirror.At(f.Sh(f.Clone, "cat ../head")))
	check.Equal(t, f.jail(tree, "find . -path ./.git -prune -o -exec touch -h -d 2001-01-01 {} +; git status --porcelain"), "")
	f.wantChanged(check.Must(tree.Snapshot(f.ctx))(t))

	f.jail(tree, `printf 'c\r\n' >>crlf.txt; for name in new* latin* :*; do echo y >>"./$name"; done`)
	c := check.Must(tree.Snapshot(f.ctx))(t)
	f.wantChanged(c, "modified :(glob)*", "modified crlf.txt", "modified latin\xe9", "modified new\nline")
	check.Equal(t, f.read(c.Tree, "crlf.txt"), "a\r\nb\r\nc\r\n")
}

func TestGitIsReadOnlyAndUsefulInTheJail(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	tree := f.checkout("task", mirror.At(f.Push("echo two >>a")))
	// Plumbing trusts the index: any file listed here would be reread on every call.
	check.Equal(t, f.jail(tree, "git diff-files --name-only"), "")
	check.Equal(t, f.jail(tree, `pwd; git log --format=%s; echo three >>a; git status --porcelain; git diff --numstat; git blame -s a | wc -l`),
		"/task/repo\nwork\nwork\n M a\n1\t0\ta\n3")
	check.Equal(t, f.jail(tree, `for try in 'git commit -am x' 'git config a.b c' 'mkdir .git/hooks' 'mv .git x' 'touch /mirrors/repo/x' 'mv /task/repo /task/x'; do
		if $try 2>/dev/null; then echo "$try"; fi; done; touch "$HOME/x" "$TMPDIR/x"`), "")
}

func TestPlantedThingsDoNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a; "+submodule)
	secret := filepath.Join(t.TempDir(), "secret")
	check.OK(t, os.WriteFile(secret, []byte("canary"), 0o600))
	// The trap leaves a mark on the host, and breaks the session if it runs in the jail.
	c := f.work(`
		printf '#!/bin/sh\ntouch ` + secret + `.ran\nkill -9 -1\n' >trap; chmod +x trap
		plant() { git config "$@" core.fsmonitor /task/repo/trap; git config "$@" filter.x.clean /task/repo/trap; git config "$@" core.hooksPath /task/repo/hooks; }
		mkdir hooks; ln -s ../trap hooks/post-index-change
		git init -q bare; echo uncommitted >bare/file
		for dir in nested/inner nested sub; do (git init -q $dir; cd $dir; echo $dir >file; git add file; git commit -qm x; echo '* filter=x' >.git/info/attributes; touch -d 2001-01-01 file; plant); done
		plant --global; echo '* filter=x' >.gitattributes
		ln -s ` + secret + ` result.json; ln -s ` + filepath.Dir(secret) + ` outside`)

	f.wantChanged(c, "added .gitattributes", "added bare/file", "added hooks/post-index-change", "added nested/file",
		"added nested/inner/file", "added outside", "added result.json", "added trap")
	check.OK(t, f.mirror.Push(f.ctx, f.commit(c), "work", ""))
	check.Equal(t, f.Sh(f.Bare, "git cat-file blob work:result.json"), secret)
	check.Equal(t, f.Sh(f.Bare, "git rev-parse work:sub"), strings.Repeat("1", 40))
	check.Equal(t, disk.Exists(secret+".ran"), false)
	if _, err := f.mirror.ReadFile(f.ctx, c.Tree, "result.json"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("reading through the link: %v", err)
	}
}

func TestSnapshotRefusals(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	for script, cause := range map[string]string{
		"truncate -s 101M big":                                       `"big" is larger than 100 MiB`,
		"for i in $(seq 30); do truncate -s 90M $i; done":            "The change is larger",
		"rm a; mkfifo a":                                             "could not read",
		`printf '[submodule "x"]\npath=x\nurl=-evil\n' >.gitmodules`: "integrity",
	} {
		tree := f.checkout("task", mirror.At(f.Head))
		f.jail(tree, script)
		_, err := tree.Snapshot(f.ctx)
		check.Failure(t, err, failure.Agent, cause)
	}
}

func TestSnapshotEndsWithItsContextOrItsJail(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo one >a")
	tree := f.checkout("task", mirror.At(f.Head))
	f.jail(tree, "mkfifo .gitignore")
	ctx, cancel := context.WithCancel(f.ctx)
	err := tree.inJail(ctx, func(s *session) error {
		check.OK(t, s.load("index", tree.state(baseRecord, "index")))
		check.Must(s.on("index")("", "version"))(t)
		cancel()
		_, err := findEdits(s)
		return err
	})
	check.Equal(t, errors.Is(err, context.Canceled), true)

	check.OK(t, os.RemoveAll(tree.files()))
	_, err = tree.Snapshot(f.ctx)
	check.Failure(t, err, failure.Infrastructure, "")
}

func TestIgnoreLeavesSetUpOutputOut(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo v1 >lock; echo stale >stale; echo code >code")
	const setUp = `echo v2 >lock; rm -f stale; mkdir -p modules; echo dep >modules/dep; ln -sf dep modules/link; git init -q modules/git; echo x >modules/git/x`
	tree := f.checkout("task", mirror.At(f.Head))
	f.jail(tree, setUp)
	check.OK(t, tree.Ignore(f.ctx))
	step := func(script string, want ...string) mirror.Change {
		t.Helper()
		f.jail(tree, script)
		c := check.Must(tree.Snapshot(f.ctx))(t)
		f.wantChanged(c, want...)
		return c
	}
	step("true")
	step("rm -rf modules; " + setUp)
	step("echo v3 >lock", "modified lock")
	step("echo v2 >lock; echo fix >>code; echo new >new", "modified code", "added new")

	// What tests leave behind stays out too, and earlier work stays in, also after a restart.
	f.jail(tree, "echo report >coverage; echo formatted >code")
	check.OK(t, tree.Ignore(f.ctx))
	restarted := f.open(f.data)
	w, _ := restarted.Find("task")
	tree, _ = w.Tree("repo", restarted.Mirrors.Of(f.remote))
	c := step("echo again >stale", "modified code", "added new", "modified stale")
	check.Equal(t, f.read(c.Tree, "code"), "code\nfix\n")
}

func TestAFreshCheckoutIsNotReadAgainYetLosesNoEdit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo same >a; echo same >b")
	tree := f.checkout("task", mirror.At(f.Head))
	f.jail(tree, "test $(stat -c %Y a) -lt $(stat -c %Y .git/index); echo emas >b")
	f.wantChanged(check.Must(tree.Snapshot(f.ctx))(t), "modified b")
}
