package sandbox_test

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/sandbox"
)

func TestJailDiesWithTheServer(t *testing.T) {
	const variable = "SANDBOX_TEST_SERVER"
	if mark := os.Getenv(variable); mark != "" {
		_, err := hostSandbox(t).Run(t.Context(), sandbox.Spec{
			Args:     []string{"sh", "-c", "setsid sh -c 'echo up; sleep 120; : " + mark + "' & wait"},
			Services: []sandbox.Service{{Name: "db", Command: "sleep 120; : " + mark}},
			Stdout:   os.Stdout,
		})
		t.Fatalf("the jail ended by itself: %v", err)
	}

	t.Parallel()
	mark := rand.Text()
	server := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	server.Env = append(os.Environ(), variable+"="+mark)
	stdout, err := server.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	before := processesWith(mark)
	_ = server.Process.Kill()
	_ = server.Wait()
	if line != "up\n" || before == 0 {
		t.Fatalf("the server said %q and had %d processes in its jail", line, before)
	}
	for deadline := time.Now().Add(30 * time.Second); processesWith(mark) > 0; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d processes outlived the server", processesWith(mark))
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
