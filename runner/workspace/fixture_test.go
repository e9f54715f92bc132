package workspace

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/origin"
	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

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
	*origin.Origin
	ctx     context.Context
	data    string
	manager *Manager
	remote  mirror.Remote
	mirror  *mirror.Mirror
}

// newFixture commits what the script makes in an empty directory.
func newFixture(t testing.TB, script string) *fixture {
	t.Helper()
	f := &fixture{Origin: origin.New(t, script), ctx: t.Context(), data: filepath.Join(t.TempDir(), "the: data")}
	token := func(context.Context, mirror.Access) (string, error) { return "secret", nil }
	f.manager, f.remote = f.open(f.data), mirror.Remote{Key: "origin", URL: f.Serve(f.Backend().ServeHTTP), Token: token}
	f.mirror = f.manager.Mirrors.Of(f.remote)
	return f
}

func (f *fixture) mirrorDir() string { return filepath.Dir(f.mirror.Objects()) }

func (f *fixture) open(data string) *Manager {
	m := check.Must(New(Options{DataDir: data, Keep: time.Hour, Sandbox: check.Must(realSandbox())(f)}))(f)
	f.Cleanup(m.Close)
	return m
}

// otherNode returns a mirror of the same remote that starts empty.
func (f *fixture) otherNode() *mirror.Mirror { return f.open(f.TempDir()).Mirrors.Of(f.remote) }

func (f *fixture) checkout(task string, c mirror.Change) *Tree {
	f.Helper()
	w := check.Must(f.manager.Create(f.ctx, task))(f)
	return check.Must(w.Checkout(f.ctx, "repo", f.mirror, c))(f)
}

// jail runs a script that must succeed where the agent would.
func (f *fixture) jail(t *Tree, script string) string {
	f.Helper()
	var out bytes.Buffer
	spec := t.workspace.Jail()
	spec.Args, spec.Stdout, spec.Stderr = []string{"sh", "-ec", script}, &out, &out
	spec.Env = append(spec.Env, origin.Env()...)
	if code, err := f.manager.sandbox.Run(f.ctx, spec); code != 0 || err != nil {
		f.Fatalf("%s: exit %d, %v\n%s", script, code, err, &out)
	}
	return strings.TrimRight(out.String(), "\n")
}

// work returns what the script changes in a checkout of the first commit.
func (f *fixture) work(script string) mirror.Change {
	f.Helper()
	tree := f.checkout("work", mirror.At(f.Head))
	f.jail(tree, script)
	return check.Must(tree.Snapshot(f.ctx))(f)
}

// wantChanged compares a change's files, each as "status path".
func (f *fixture) wantChanged(c mirror.Change, want ...string) {
	f.Helper()
	var got []string
	for _, file := range check.Must(f.mirror.Changed(f.ctx, c.Parents[0], c.Tree))(f) {
		got = append(got, string(file.Status)+" "+file.Path)
	}
	check.Equal(f, got, want)
	check.Equal(f, c.Empty, len(want) == 0 && len(c.Parents) == 1)
}

func (f *fixture) read(treeish, path string) string {
	f.Helper()
	return string(check.Must(f.mirror.ReadFile(f.ctx, treeish, path))(f))
}

func (f *fixture) commit(c mirror.Change) string {
	f.Helper()
	return check.Must(f.mirror.Commit(f.ctx, c, botCommit()))(f)
}

func (f *fixture) awaitSpare() {
	f.Helper()
	check.Eventually(f, "the spare checkout", func() bool {
		s := &f.manager.spares
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(s.list) > 0 && s.list[len(s.list)-1].files != nil
	})
}

func botCommit() mirror.Commit {
	return mirror.Commit{Message: "Fix it", Author: mirror.Identity{Name: "app[bot]", Email: "app@example.com"}, Time: time.Unix(1_700_000_000, 0)}
}
