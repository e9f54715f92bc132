package e2e_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

// invocation is a command of the binary.
type invocation struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr strings.Builder
}

// launch starts a command, with env laid over the stage's environment.
func (s *story) launch(env []string, args ...string) *invocation {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), stage.Patience)
	s.t.Cleanup(cancel)
	in := &invocation{Cmd: s.Command(ctx, args...), t: s.t}
	in.Env, in.Stdout, in.Stderr = append(in.Env, env...), &in.stdout, &in.stderr
	s.must(in.Start())
	return in
}

// invoke runs a command to its end.
func (s *story) invoke(env []string, args ...string) *invocation {
	s.t.Helper()
	return s.launch(env, args...).finish()
}

func (in *invocation) finish() *invocation {
	_ = in.Wait() // expect looks at the exit code
	return in
}

func (in *invocation) output() string { return in.stderr.String() + in.stdout.String() }

// expect checks the exit code, and that the output has all the parts.
func (in *invocation) expect(code int, parts ...string) {
	in.t.Helper()
	if got := in.ProcessState.ExitCode(); got != code {
		in.t.Fatalf("%v exited with %d, want %d:\n%s", in.Args[1:], got, code, in.output())
	}
	contains(in.t, "the output", in.output(), parts...)
	lacks(in.t, "the output", in.output(), "DATA RACE", "panic")
}

// expectFailure checks the lines that scripts read, and returns the kept workspace.
func (in *invocation) expectFailure(code int, parts ...string) (workspace string) {
	in.t.Helper()
	in.expect(code, parts...)
	equal(in.t, "standard output", in.stdout.String(), "")
	lacks(in.t, "the advice", in.output(), "Use `/agent")
	lines := regexp.MustCompile(`(?m)^Failure: .+\nError details: .+\nworkspace: ?(.*)\n\z`).FindStringSubmatch(in.stderr.String())
	if lines == nil {
		in.t.Fatalf("the output does not end in the three lines of a failure:\n%s", in.output())
	}
	return lines[1]
}

// withoutApp returns an environment that has no App.
func withoutApp(more ...string) []string {
	return append(more, "GITHUB_APP_INTEGRATION_ID=", "GITHUB_APP_PRIVATE_KEY=", "GITHUB_APP_WEBHOOK_SECRET=")
}

// runArgs returns the arguments that run a task. more is further JSON members.
func (s *story) runArgs(repo, more string) []string {
	s.t.Helper()
	return []string{"run", "--config", s.tempFile(fmt.Sprintf(`{"repo": %q, "prompt": "Fix the <sum>", %s}`, repo, more))}
}

// localGit runs git and returns its output.
func (s *story) localGit(args ...string) string {
	s.t.Helper()
	out, err := exec.CommandContext(s.t.Context(), "git", args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return string(out)
}

// tempFile writes a file and returns its path.
func (s *story) tempFile(content string) string {
	s.t.Helper()
	file := filepath.Join(s.t.TempDir(), "input.json")
	s.must(os.WriteFile(file, []byte(content), 0o600))
	return file
}

// pathWithGitAlone returns a PATH on which there is no agent.
func (s *story) pathWithGitAlone() string {
	s.t.Helper()
	git, err := exec.LookPath("git")
	s.must(err)
	dir := s.t.TempDir()
	s.must(os.Symlink(git, filepath.Join(dir, "git")))
	return "PATH=" + dir
}
