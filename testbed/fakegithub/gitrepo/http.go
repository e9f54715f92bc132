package gitrepo

import (
	_ "embed"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

//go:embed pre-receive.sh
var preReceive []byte

// Policy says which pushes to refuse.
type Policy struct {
	Protected []string // branches that take no push
	Signed    []string // branches that take only signed commits
	Workflows bool     // whether the pusher may change .github/workflows
}

// InstallHook makes the repository enforce the Policy given to [Repo.Serve].
func (r Repo) InstallHook() error {
	hooks := filepath.Join(r.Dir, "hooks")
	if err := os.MkdirAll(hooks, 0o750); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(hooks, "pre-receive"), preReceive, 0o700)
}

// Serve answers a smart HTTP request for endpoint, such as "info/refs". The
// request must state its length: CGI has no chunks.
func (r Repo) Serve(w http.ResponseWriter, req *http.Request, endpoint string, policy Policy) {
	git, err := exec.LookPath("git")
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	req = req.Clone(req.Context())
	req.URL.Path = "/" + endpoint
	backend := cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Dir: r.Dir, Stderr: io.Discard,
		Env: append(environment(),
			"GIT_PROJECT_ROOT="+r.Dir, "GIT_HTTP_EXPORT_ALL=1", "GIT_PROTOCOL="+req.Header.Get("Git-Protocol"),
			"SIGNED="+strings.Join(policy.Signed, " "), "PROTECTED="+strings.Join(policy.Protected, " "), "WORKFLOWS="+strconv.FormatBool(policy.Workflows)),
	}
	backend.ServeHTTP(w, req)
}
