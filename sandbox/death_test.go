package sandbox_test

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/sandbox"
)

const (
	markVariable   = "SANDBOX_TEST_MARK"
	dockerVariable = "SANDBOX_TEST_DOCKER"
)

// TestJailDiesWithTheServer is also the server that crash starts.
func TestJailDiesWithTheServer(t *testing.T) {
	if mark := os.Getenv(markVariable); mark != "" {
		var opts sandbox.Options
		if err := json.Unmarshal([]byte(os.Getenv(dockerVariable)), &opts.Docker); err != nil {
			t.Fatal(err)
		}
		_, err := newSandbox(t, opts).Run(t.Context(), sandbox.Spec{
			Args:     []string{"sh", "-c", "setsid sh -c 'echo up; sleep 120; : " + mark + "' & wait"},
			Services: []sandbox.Service{{Name: "db", Command: "sleep 120; : " + mark}},
			Mounts:   []sandbox.Mount{{Source: ".", Target: "/cache", Mode: sandbox.Overlay}},
			Limits:   small(),
			Stdout:   os.Stdout,
		})
		t.Fatalf("the jail ended by itself: %v", err)
	}
	t.Parallel()
	pid := crash(t, nil, func() {})
	s := hostSandbox(t)
	eventually(t, "its control groups are removed", func() bool {
		if err := s.Sweep(t.Context()); err != nil {
			t.Fatal(err)
		}
		found := false
		_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, _ fs.DirEntry, _ error) error {
			found = found || strings.Contains(path, fmt.Sprintf("/moltenhub-%d-", pid))
			return nil
		})
		return !found
	})
}

// crash starts a server with one jail, calls meanwhile, kills the server and
// waits until the jail's processes are gone.
func crash(t *testing.T, docker *sandbox.Docker, meanwhile func()) (pid int) {
	t.Helper()
	mark := rand.Text()
	encoded, _ := json.Marshal(docker)
	server := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestJailDiesWithTheServer$")
	server.Env = append(os.Environ(), markVariable+"="+mark, dockerVariable+"="+string(encoded))
	stdout, err := server.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	meanwhile()
	before := processesWith(mark)
	_ = server.Process.Kill()
	_ = server.Wait()
	if line != "up\n" || before == 0 {
		t.Fatalf("the server said %q and had %d processes in its jail", line, before)
	}
	eventually(t, "the jail's processes end", func() bool { return processesWith(mark) == 0 })
	return server.Process.Pid
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it is not true that %s", what)
		}
	}
}

func processesWith(argument string) (count int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if args, _ := os.ReadFile(file); bytes.Contains(args, []byte(argument)) {
			count++
		}
	}
	return count
}
