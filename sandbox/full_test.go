//go:build full

package sandbox_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

func TestPythonAndRustWork(t *testing.T) {
	t.Parallel()
	for program, script := range map[string]string{
		"python3": `python3 -c 'import sqlite3, ssl; print("Hello, world!")'`,
		"cargo":   `cargo new --quiet --vcs none hello; cd hello; cargo run --quiet --offline`,
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			version := exec.Command(program, "--version")
			version.Dir = "/"
			onHost, err := version.Output()
			if err != nil {
				t.Fatalf("install %s and put it on PATH: %v", program, err)
			}
			got := shell(t, hostSandbox(t), sandbox.Spec{Dir: "/tmp"}, program+" --version; "+script)
			if want := string(onHost) + "Hello, world!"; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

// Root runs this test again as the user "nobody", from copies of the programs
// in a place that this user can reach.
func TestAsAnUnprivilegedUser(t *testing.T) {
	const variable, nobody = "SANDBOX_TEST_CODEX", 65534
	if os.Geteuid() != 0 {
		s := hostSandboxOr(t, os.Getenv(variable))
		findings, err := s.Probe(t.Context(), t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		for _, finding := range findings {
			if !finding.Held {
				t.Errorf("not true: %s (%s)", finding.Check, finding.Detail)
			}
		}
		overlay := sandbox.Mount{Source: t.TempDir(), Target: "/task", Mode: sandbox.Overlay}
		shell(t, s, sandbox.Spec{Mounts: []sandbox.Mount{overlay}}, "touch /task/file")
		return
	}

	dir := t.TempDir()
	bin, err := tools.AgentBin()
	if err != nil {
		t.Fatal(err)
	}
	const stage = `cp -RL "$1"/../@openai/codex-linux-*/vendor/*/ "$0/codex" && cp "$2" "$0/test" && chmod -R a+rX "$0" && chmod a+x "$0/.."`
	if out, err := exec.Command("sh", "-c", stage, dir, bin, os.Args[0]).CombinedOutput(); err != nil {
		t.Fatalf("copy the programs: %v: %s", err, out)
	}
	again := exec.CommandContext(t.Context(), filepath.Join(dir, "test"), "-test.v", "-test.timeout=2m", "-test.run=^"+t.Name()+"$")
	again.Dir, again.Env = dir, []string{variable + "=" + filepath.Join(dir, "codex", "bin")}
	again.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if out, err := again.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Errorf("as nobody: %v\n%s", err, out)
	}
}

// hostSandboxOr uses the native Codex in path, if one is given.
func hostSandboxOr(t *testing.T, path string) *sandbox.Sandbox {
	t.Helper()
	if path == "" {
		return hostSandbox(t)
	}
	s, err := sandbox.New(sandbox.Options{Path: path})
	if err != nil {
		t.Fatal(err)
	}
	return s
}
