package e2e_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

// imagelessEngine stands in for an engine that starts nothing. For each container
// that it is asked for, it sends whether that would have been privileged.
func imagelessEngine(t *testing.T) (socket string, privileged chan bool) {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "engine-") //nolint:usetesting // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	socket, privileged = filepath.Join(dir, "engine.sock"), make(chan bool, 100)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case path.Base(r.URL.Path) == "json":
			fmt.Fprint(w, "[]")
		case path.Base(r.URL.Path) == "create" && path.Base(path.Dir(r.URL.Path)) == "containers":
			var asked struct{ HostConfig struct{ Privileged bool } }
			if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
				t.Error(err)
			}
			privileged <- asked.HostConfig.Privileged
			http.Error(w, "no such image", http.StatusNotFound)
		default:
			fmt.Fprint(w, "{}")
		}
	})}}
	server.Start()
	t.Cleanup(server.Close)
	return socket, privileged
}

func TestForkNeverGetsAGrantedTier(t *testing.T) {
	socket, privileged := imagelessEngine(t)
	s := begin(t, scene{config: fmt.Sprintf("sandbox: {backend: docker, socket: %s, image: absent, repositories: {acme/widgets: {tier: 3}}}", socket)})
	order := func(issue *fakegithub.Issue, command string, want bool) {
		t.Helper()
		issue.Comment(s.maintainer, command)
		s.until("a container for "+command, func() bool { return len(privileged) > 0 })
		s.until("the end of "+command, func() bool { return s.tasks()[0].Status.Ended() })
		for len(privileged) > 0 {
			equal(t, "the container for "+command+" is privileged", <-privileged, want)
		}
	}
	order(s.issue, "/agent ask why?", true)
	fork := s.repo.OpenPull(s.GitHub.User("passer-by"), fakegithub.PullOptions{Fork: true, Files: fakegithub.Files{"sum.sh": fixedSum}})
	for _, command := range []string{"/agent ask why?", "/agent plan", "/agent review", "/agent fix this", "/agent retry"} {
		order(fork.Issue, command, false)
	}
}
