// Package engine starts a real container engine for a test: Podman, serving the
// Docker API from a store of its own.
//
// The engine has its own network, mounts and processes, so it reaches no other
// host and nothing of it outlives the test. Its one image is made from a few of
// this machine's programs.
package engine

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/moby/moby/client"
)

// Image is the engine's one image.
const Image = "localhost/moltenhub-test:latest"

const patience = 2 * time.Minute

// The defaults exceed what a host may allow.
const settings = `[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[engine]
lock_type = "file"
`

// supervisor is process 1 of the engine's namespaces, and its input closes when
// the test ends, however that ends. The engine's state under /run and /var stays
// private, and its version 1 control groups stay below the test's own.
const supervisor = `
for dir in /run /var/lib /var/cache /dev/shm; do mount -t tmpfs tmpfs $dir; done
if [ -d /sys/fs/cgroup/memory ]; then
	while IFS=: read -r _ controllers group; do
		hierarchy=/sys/fs/cgroup/${controllers#name=}
		if [ -n "$controllers" ] && [ "$group" != / ]; then mount --bind "$hierarchy$group" "$hierarchy"; fi
	done </proc/self/cgroup
	enter="unshare --cgroup"
fi
$enter podman --root "$PWD/root" --runroot "$PWD/run" --tmpdir "$PWD/tmp" --runtime runc --cgroup-manager cgroupfs \
	--events-backend file system service --time 0 "unix://$PWD/engine.sock" &
read -r _
`

// Engine is a running engine.
type Engine struct {
	Socket string
	API    *client.Client
}

// Start starts an engine that ends with the test.
func Start(t testing.TB) *Engine {
	t.Helper()
	for _, program := range []string{"podman", "runc", "unshare"} {
		if _, err := exec.LookPath(program); err != nil || os.Geteuid() != 0 {
			t.Fatal("the container tests run as root, and need Debian's podman and runc: apt-get install podman runc")
		}
	}
	dir, err := os.MkdirTemp("/tmp", "engine-") //nolint:usetesting // a socket's path must be short
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	must(t, os.WriteFile(filepath.Join(dir, "containers.conf"), []byte(settings), 0o600))
	log, err := os.Create(filepath.Join(dir, "log"))
	must(t, err)
	defer log.Close()

	cmd := exec.Command("unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-ec", supervisor)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "CONTAINERS_CONF=" + filepath.Join(dir, "containers.conf")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		lifeline.Close()
		_ = cmd.Wait() // reading to the end of its input is a failure to the shell
		if said, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the engine's log:\n%s", said)
		}
	})

	e := &Engine{Socket: filepath.Join(dir, "engine.sock")}
	e.API, err = client.New(client.WithHost("unix://" + e.Socket))
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	files, err := imageFiles(ctx)
	must(t, err)
	for ; ; time.Sleep(20 * time.Millisecond) {
		if _, err := e.API.Ping(ctx, client.PingOptions{}); err == nil {
			break
		}
		must(t, ctx.Err())
	}
	progress, err := e.API.ImageImport(ctx, client.ImageImportSource{Source: files, SourceName: "-"}, Image, client.ImageImportOptions{})
	must(t, err)
	defer progress.Close()
	_, err = io.Copy(io.Discard, progress)
	must(t, err)
	return e
}

// Leftovers returns the state of each of the engine's containers, and "volume" for each volume.
func (e *Engine) Leftovers(t testing.TB) (states []string) {
	t.Helper()
	// A listing fails if one of its entries is removed meanwhile.
	containers, err := backoff.Retry(t.Context(), func() (client.ContainerListResult, error) {
		return e.API.ContainerList(t.Context(), client.ContainerListOptions{All: true})
	}, backoff.WithMaxElapsedTime(patience))
	must(t, err)
	for _, c := range containers.Items {
		states = append(states, string(c.State))
	}
	volumes, err := backoff.Retry(t.Context(), func() (client.VolumeListResult, error) {
		return e.API.VolumeList(t.Context(), client.VolumeListOptions{})
	}, backoff.WithMaxElapsedTime(patience))
	must(t, err)
	for range volumes.Items {
		states = append(states, "volume")
	}
	return states
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
