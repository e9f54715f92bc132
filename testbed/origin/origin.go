// Package origin gives a test a remote repository and a person who pushes to it.
package origin

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/check"
)

// Main is the ref of the default branch.
const Main = "refs/heads/main"

// Origin is a bare repository, and a person's clone of it.
type Origin struct {
	testing.TB
	Bare, Clone string
	Head        string // the first commit on main
}

// New commits what the script makes in an empty directory. Without one, the repository is empty.
func New(t testing.TB, script string) *Origin {
	t.Helper()
	root := t.TempDir()
	o := &Origin{TB: t, Bare: filepath.Join(root, "origin.git"), Clone: filepath.Join(root, "clone")}
	o.Sh(root, "git init -q --template= --bare -b main origin.git; git init -q --template= -b main clone; git -C clone remote add origin ../origin.git")
	if script != "" {
		o.Head = o.Push(script)
	}
	return o
}

// Env returns the variables of the person's git.
func Env() []string {
	return []string{
		"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=maintainer", "GIT_AUTHOR_EMAIL=maintainer@example.com",
		"GIT_COMMITTER_NAME=maintainer", "GIT_COMMITTER_EMAIL=maintainer@example.com",
	}
}

// Sh has the person run a script that must succeed, and returns what it printed.
func (o *Origin) Sh(dir, script string) string {
	o.Helper()
	cmd := exec.CommandContext(o.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(Env(), "PATH="+os.Getenv("PATH"))
	out, err := cmd.CombinedOutput()
	if err != nil {
		o.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Push has the person run the script, commit, and force-push the current branch.
func (o *Origin) Push(script string) (sha string) {
	o.Helper()
	return o.Sh(o.Clone, "{ "+script+"\ngit add -A; git commit -q --allow-empty -m work; git push -qf origin HEAD; } >../log 2>&1 || { cat ../log; exit 1; }; git rev-parse HEAD")
}

// Backend returns git's own server for the repository, as /origin.git.
func (o *Origin) Backend() http.Handler {
	return &cgi.Handler{
		Path: check.Must(exec.LookPath("git"))(o), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(o.Bare), "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=app"},
	}
}

// Serve starts a server, and returns the repository's address on it.
func (o *Origin) Serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	o.Cleanup(server.Close)
	return server.URL + "/origin.git"
}
