// Package git runs the git program on the host.
//
// A [Command] sees a scrubbed environment, no hooks and no configuration but
// the server's own, and it dies, with all its children, when its context ends
// or the server does. Commands that talk to a remote go through [Endpoint],
// which lets the user's own set-up apply and classifies what goes wrong.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
)

// Command is one git call.
type Command struct {
	GitDir string
	// Objects, if set, stand in for GitDir's own. Git writes to the first and reads them all.
	Objects []string
	Args    []string
	Config  []string // key=value
	Env     []string
	Stdin   io.Reader
	Stdout  io.Writer // nil: Run returns the output
	Idle    bool      // yield the processor to everything else

	personal     bool   // use the user's own configuration and credentials
	secretConfig string // key=VARIABLE: a setting whose value is in Env
}

// Error is a git call that ran and did not succeed.
type Error struct {
	Verb     string
	ExitCode int
	Stderr   string

	// refusal is set if Stderr holds a remote's words, which may quote any name.
	refusal bool
}

func (e *Error) Error() string {
	return fmt.Sprintf("git %s: exit status %d: %s", e.Verb, e.ExitCode, strings.TrimSpace(e.Stderr))
}

// Exited reports whether err is git answering with the given status. A failure
// with a known cause, such as that of a fetch on the way, is no answer.
func Exited(err error, code int) bool {
	failed, ok := errors.AsType[*Error](err)
	return ok && failed.ExitCode == code && Unexplained(err) && !ShowsDamage(err)
}

// Said reports whether err is git failing with a message that contains text.
func Said(err error, text string) bool {
	failed, ok := errors.AsType[*Error](err)
	return ok && strings.Contains(failed.Stderr, text)
}

// Run runs the command and returns its output, also when it fails.
func (c Command) Run(ctx context.Context) ([]byte, error) {
	argv := []string{"git"}
	for _, setting := range slices.Concat(baseConfig(), c.Config) {
		argv = append(argv, "-c", setting)
	}
	if c.secretConfig != "" {
		argv = append(argv, "--config-env="+c.secretConfig)
	}
	argv = append(argv, c.Args...)
	if c.Idle {
		argv = idle(argv)
	}

	var stdout bytes.Buffer
	var stderr tail
	cmd := tethered(ctx, argv, c.personal)
	cmd.Env = slices.Concat(environment(c.personal), c.location(), c.Env)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, &stdout, &stderr
	sink := &watchedWriter{w: c.Stdout}
	if c.Stdout != nil {
		cmd.Stdout = sink
	}
	// An ssh control master or a credential cache may outlive git and keep its pipes.
	cmd.WaitDelay = 5 * time.Second

	err := run(cmd)
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay) && c.personal:
		return stdout.Bytes(), nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case sink.err != nil:
		return nil, sink.err
	case exited:
		return stdout.Bytes(), Classify(&Error{Verb: c.Args[0], ExitCode: exit.ExitCode(), Stderr: string(stderr)})
	case errors.Is(err, exec.ErrWaitDelay): // the server itself was frozen
		return nil, failure.Wrap(err, failure.Transient, "The server was too slow to read git's answer.", "Use `/agent retry`.")
	default:
		return nil, fmt.Errorf("run git %s: %w", c.Args[0], err)
	}
}

// Line runs the command and returns its one line of output.
func (c Command) Line(ctx context.Context) (string, error) {
	out, err := c.Run(ctx)
	return strings.TrimSpace(string(out)), err
}

// CheckVersion returns the installed git's version, and a failure if git is
// missing or older than 2.39.
func CheckVersion(ctx context.Context) (string, error) {
	out, err := Command{GitDir: os.DevNull, Args: []string{"version"}}.Line(ctx)
	if err != nil {
		return "", failure.Wrap(err, failure.Infrastructure, "Git could not be run.", installGit)
	}
	version := strings.TrimPrefix(out, "git version ")
	return version, supported(version)
}

const installGit = "Install git 2.39 or later on the server's PATH."

func supported(version string) error {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || slices.Compare([]int{major, minor}, []int{2, 39}) < 0 {
		return failure.New(failure.Infrastructure, fmt.Sprintf("Git %s is not supported.", version), installGit)
	}
	return nil
}

// RemoveAll deletes dir at idle priority, whatever the modes inside it.
// It follows no link.
func RemoveAll(ctx context.Context, dir string) error { return remove(ctx, idle(removal(dir)), dir) }

// RemoveNow is RemoveAll at the usual priority, for when someone waits.
func RemoveNow(ctx context.Context, dir string) error { return remove(ctx, removal(dir), dir) }

func removal(dir string) []string {
	return []string{"sh", "-c", `rm -rf -- "$1" 2>/dev/null || { chmod -R u+rwX -- "$1"; rm -rf -- "$1"; }`, "sh", dir}
}

func remove(ctx context.Context, argv []string, dir string) error {
	cmd := tethered(ctx, argv, false)
	var stderr tail
	cmd.Stderr = &stderr
	if err := run(cmd); err != nil {
		return fmt.Errorf("delete %s: %w: %s", dir, err, stderr)
	}
	return nil
}

// run keeps its thread alive, because a tethered command dies with the thread
// that started it.
func run(cmd *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return cmd.Run()
}

func idle(argv []string) []string { return append([]string{"nice", "-n", "19"}, argv...) }

// tail keeps the end of a stream, where git puts its reason.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const limit = 16 << 10
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-limit):]
	return len(p), nil
}

// watchedWriter remembers w's error, which git's death by SIGPIPE would hide.
type watchedWriter struct {
	w   io.Writer
	err error
}

func (w *watchedWriter) Write(p []byte) (n int, err error) {
	n, w.err = w.w.Write(p)
	return n, w.err
}
