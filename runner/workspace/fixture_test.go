package workspace

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

const mainRef = "refs/heads/main"

func TestMain(m *testing.M) {
	sandbox.Init()
	os.Exit(m.Run())
}

var realSandbox = sync.OnceValues(func() (*sandbox.Sandbox, error) {
	bin, err := tools.AgentBin()
	if err != nil {
		return nil, err
	}
	return sandbox.New(sandbox.Options{Path: bin + ":" + os.Getenv("PATH"), Home: os.Getenv("HOME")})
})

// fixture is a remote repository, a person's clone of it, and a server.
type fixture struct {
	testing.TB
	ctx           context.Context
	origin, clone string
	data          string
	manager       *Manager
	mirror        *Mirror
	head          string // the first commit on main
}

// newFixture commits what the script makes in an empty directory.
func newFixture(t testing.TB, script string) *fixture {
	t.Helper()
	root := t.TempDir()
	f := &fixture{
		TB: t, ctx: t.Context(),
		origin: filepath.Join(root, "origin.git"), clone: filepath.Join(root, "clone"), data: filepath.Join(root, "the: data"),
	}
	f.sh(root, "git init -q --template= --bare -b main origin.git; git init -q --template= -b main clone; git -C clone remote add origin ../origin.git")
	if script != "" {
		f.head = f.push(script)
	}
	f.manager = f.open(f.data)
	f.mirror = f.manager.Mirror(Remote{Key: "origin", URL: f.origin})
	return f
}

func (f *fixture) open(data string) *Manager {
	m := must(New(Options{DataDir: data, Keep: time.Hour, Sandbox: must(realSandbox())(f)}))(f)
	f.Cleanup(m.Close)
	return m
}

// otherNode returns a mirror of the same remote that starts empty.
func (f *fixture) otherNode() *Mirror { return f.open(f.TempDir()).Mirror(f.mirror.remote) }

func (f *fixture) sh(dir, script string) string {
	f.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = append(personEnv(), "PATH="+os.Getenv("PATH"))
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func personEnv() []string {
	return []string{
		"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=maintainer", "GIT_AUTHOR_EMAIL=maintainer@example.com",
		"GIT_COMMITTER_NAME=maintainer", "GIT_COMMITTER_EMAIL=maintainer@example.com",
	}
}

// push has the person run the script, commit, and force-push the current branch.
func (f *fixture) push(script string) string {
	f.Helper()
	return f.sh(f.clone, "{ "+script+"\ngit add -A; git commit -q --allow-empty -m work; git push -qf origin HEAD; } >../log 2>&1 || { cat ../log; exit 1; }; git rev-parse HEAD")
}

func (f *fixture) checkout(task string, c Change) *Tree {
	f.Helper()
	w := must(f.manager.Create(f.ctx, task))(f)
	return must(w.Checkout(f.ctx, "repo", f.mirror, c))(f)
}

// jail runs a script that must succeed where the agent would.
func (f *fixture) jail(t *Tree, script string) string {
	f.Helper()
	var out bytes.Buffer
	spec := t.workspace.Jail()
	spec.Args, spec.Stdout, spec.Stderr = []string{"sh", "-ec", script}, &out, &out
	spec.Env = append(spec.Env, personEnv()...)
	if code, err := f.manager.sandbox.Run(f.ctx, spec); code != 0 || err != nil {
		f.Fatalf("%s: exit %d, %v\n%s", script, code, err, &out)
	}
	return strings.TrimRight(out.String(), "\n")
}

// work returns what the script changes in a checkout of the first commit.
func (f *fixture) work(script string) Change {
	f.Helper()
	tree := f.checkout("work", At(f.head))
	f.jail(tree, script)
	return must(tree.Snapshot(f.ctx))(f)
}

// wantChanged compares a change's files, each as "status path".
func (f *fixture) wantChanged(c Change, want ...string) {
	f.Helper()
	var got []string
	for _, file := range must(f.mirror.Changed(f.ctx, c.Parents[0], c.Tree))(f) {
		got = append(got, string(file.Status)+" "+file.Path)
	}
	equal(f, got, want)
	equal(f, c.Empty, len(want) == 0 && len(c.Parents) == 1)
}

func (f *fixture) read(treeish, path string) string {
	f.Helper()
	return string(must(f.mirror.ReadFile(f.ctx, treeish, path))(f))
}

func (f *fixture) commit(c Change) string {
	f.Helper()
	return must(f.mirror.Commit(f.ctx, c, botCommit()))(f)
}

func (f *fixture) awaitSpare() {
	f.Helper()
	eventually(f, "the spare checkout", func() bool {
		s := &f.manager.spares
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(s.list) > 0 && s.list[0].files != nil
	})
}

func botCommit() Commit {
	return Commit{Message: "Fix it", Author: Identity{"app[bot]", "app@example.com"}, Time: time.Unix(1_700_000_000, 0)}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		ok(t, err)
		return value
	}
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func wantFailure(t testing.TB, err error, kind failure.Kind, cause string) {
	t.Helper()
	if !failure.Is(err, kind) || !strings.Contains(failure.Of(err).Cause, cause) || failure.Of(err).Next == "" {
		t.Errorf("got %v, want a %s failure about %q", err, kind, cause)
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}
