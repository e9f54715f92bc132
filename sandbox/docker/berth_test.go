package docker_test

import (
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/volume"
	"github.com/moby/moby/client"

	"github.com/moltenhub-app/moltenhub/sandbox/docker"
)

// reluctant is an engine that holds one container and its volume, and refuses
// every call twice, as a real one does while a container is ending.
type reluctant struct {
	berth string

	mu                sync.Mutex
	calls             map[string]int
	container, volume bool // whether they exist
}

func (e *reluctant) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	is := func(method, pattern string) bool {
		matches, _ := filepath.Match(pattern, r.URL.Path)
		return matches && r.Method == method
	}
	labels := map[string]string{docker.Label: e.berth}
	call := r.Method + r.URL.Path
	switch e.calls[call]++; {
	case r.URL.Path == "/_ping":
	case e.calls[call] <= 2:
		http.Error(w, "container state improper", http.StatusInternalServerError)
	case is(http.MethodGet, "/*/containers/json"):
		_ = json.NewEncoder(w).Encode([]container.Summary{{Labels: labels}})
	case is(http.MethodGet, "/*/volumes"):
		_ = json.NewEncoder(w).Encode(volume.ListResponse{Volumes: []volume.Volume{{Name: "overlay", Labels: labels}}})
	case is(http.MethodDelete, "/*/containers/moltenhub-lost"):
		e.container = false
	case is(http.MethodDelete, "/*/volumes/overlay") && !e.container:
		e.volume = false
	default:
		http.Error(w, "not in this state", http.StatusConflict)
	}
}

func TestSweepOutlastsRefusals(t *testing.T) {
	t.Parallel()
	socket, berths := socketPath(t), filepath.Join(t.TempDir(), "berths")
	fake := &reluctant{berth: filepath.Join(berths, "lost"), calls: map[string]int{}, container: true, volume: true}
	listener, err := net.Listen("unix", socket)
	must(t, errors.Join(err, os.MkdirAll(fake.berth, 0o700)))
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: fake}}
	server.Start()
	defer server.Close()

	engine, err := docker.New(socket, berths)
	must(t, err)
	must(t, engine.Sweep(t.Context()))

	fake.mu.Lock()
	defer fake.mu.Unlock()
	if _, err := os.Stat(fake.berth); fake.container || fake.volume || err == nil {
		t.Errorf("left: the container %t, the volume %t, the berth %t", fake.container, fake.volume, err == nil)
	}
}

func TestBerthIsKeptWhileTheEngineIsAway(t *testing.T) {
	t.Parallel()
	engine, err := docker.New(socketPath(t), filepath.Join(t.TempDir(), "berths"))
	must(t, err)
	berth, err := engine.Claim()
	must(t, err)
	if err := berth.Close(t.Context()); !client.IsErrConnectionFailed(err) {
		t.Errorf("got %v, want a failed connection", err)
	}
	if _, err := os.Stat(berth.Dir); err != nil {
		t.Errorf("the berth is not left to a sweep: %v", err)
	}
}

func socketPath(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "engine-") //nolint:usetesting // a socket's path must be short
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	return filepath.Join(dir, "engine.sock")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
