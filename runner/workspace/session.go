package workspace

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
	"github.com/moltenhub-app/moltenhub/runner/workspace/index"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
	"github.com/moltenhub-app/moltenhub/sandbox"
)

const (
	jailScratch = "/snapshot"
	// A named pipe in the place of a .gitignore would hold git for ever.
	sessionTimeout = 10 * time.Minute
)

// A session runs a series of git commands on a used checkout, in one jail.
// The jail holds a shell that reads them from a pipe and answers with their
// exit statuses. It sees the checkout read-only, nothing of the agent's home,
// and a private directory for indexes, objects, input and output.
type session struct {
	dir      string // the private directory, on the host
	commands io.Writer
	statuses *bufio.Scanner
	end      func() // lets the jail go while the host carries on
}

var errJailEnded = errors.New("the snapshot's jail has ended")

// inJail runs work in a session on the tree.
func (t *Tree) inJail(ctx context.Context, work func(*session) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, sessionTimeout, failure.New(failure.Agent,
		"Reading the changed files took more than ten minutes.", "Keep generated files out of the checkout, then retry."))
	defer cancel()

	dir := t.workspace.base.TempName()
	defer os.RemoveAll(dir)
	if err := disk.WriteFiles(dir, map[string]string{"objects/info/alternates": t.Path() + "/.git/objects\n"}); err != nil {
		return err
	}
	// Not standard input: Run would wait for its end even if the jail had died.
	commands, err := openNamedPipe(filepath.Join(dir, "commands"))
	if err != nil {
		return err
	}
	defer commands.Close()
	statuses, stdout := io.Pipe()

	jailCtx, end := context.WithCancelCause(ctx)
	var stderr bytes.Buffer
	var jailErr error
	var jail conc.WaitGroup
	jail.Go(func() {
		defer stdout.Close()
		_, jailErr = t.workspace.manager.sandbox.Run(jailCtx, sandbox.Spec{
			Args: []string{"sh", jailScratch + "/commands"},
			Dir:  t.Path(),
			Env: []string{
				"HOME=" + jailScratch, "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
				"GIT_DIR=" + t.Path() + "/.git", "GIT_WORK_TREE=" + t.Path(),
				"GIT_OBJECT_DIRECTORY=" + jailScratch + "/objects",
			},
			Mounts: append(t.workspace.mounts(t.name, sandbox.ReadOnly), sandbox.Mount{Source: dir, Target: jailScratch, Mode: sandbox.Writable}),
			Stdout: stdout, Stderr: &stderr,
		})
	})
	err = work(&session{dir: dir, commands: commands, statuses: bufio.NewScanner(statuses), end: func() { end(errJailEnded) }})
	end(errJailEnded)
	statuses.Close()
	jail.Wait()

	if unavailable, ok := errors.AsType[*sandbox.UnavailableError](jailErr); ok {
		return failure.Wrap(jailErr, failure.Infrastructure, "The sandbox could not start.", unavailable.Remedy)
	}
	if jailErr != nil && !errors.Is(jailErr, errJailEnded) {
		return jailErr
	}
	if errors.Is(err, errJailEnded) {
		return fmt.Errorf("%w: %s", err, &stderr)
	}
	return err
}

// A call is one git command of a session. Its arguments are the server's own
// words; paths travel only on standard input.
type call struct {
	index string // a file in the session's directory
	stdin string
	args  []string
}

// on returns a mirror.Runner of commands that use the named index.
func (s *session) on(file string) mirror.Runner {
	return func(stdin string, args ...string) ([]byte, error) {
		outs, err := s.together(call{file, stdin, args})
		if err != nil {
			return nil, err
		}
		return outs[0], nil
	}
}

// together runs the calls at the same time and returns their outputs.
func (s *session) together(calls ...call) ([][]byte, error) {
	var start, wait strings.Builder
	for i, c := range calls {
		if err := os.WriteFile(s.path("in", i), []byte(c.stdin), 0o644); err != nil {
			return nil, err
		}
		fmt.Fprintf(&start, "GIT_INDEX_FILE=%[1]s/%[2]s git -c core.fsync=none '%[3]s' <%[1]s/in%[4]d >%[1]s/out%[4]d 2>%[1]s/err%[4]d & p%[4]d=$!\n",
			jailScratch, c.index, strings.Join(c.args, "' '"), i)
		fmt.Fprintf(&wait, "wait $p%d; echo $?\n", i)
	}
	if _, err := io.WriteString(s.commands, start.String()+wait.String()); err != nil {
		return nil, errJailEnded
	}
	outs := make([][]byte, len(calls))
	for i, c := range calls {
		if !s.statuses.Scan() {
			return nil, errJailEnded
		}
		status, err := strconv.Atoi(s.statuses.Text())
		if err != nil {
			return nil, fmt.Errorf("read git's exit status: %w", err)
		}
		if status != 0 {
			stderr, _ := readCapped(s.path("err", i), mirror.MaxPack)
			return nil, git.Classify(&git.Error{Verb: c.args[0], ExitCode: status, Stderr: string(stderr[max(0, len(stderr)-4096):])})
		}
		if outs[i], err = readCapped(s.path("out", i), mirror.MaxPack); err != nil {
			return nil, err
		}
	}
	return outs, nil
}

func (s *session) path(stream string, call int) string {
	return filepath.Join(s.dir, stream+strconv.Itoa(call))
}

// load copies an index into the session.
func (s *session) load(name, from string) error {
	return index.Copy(filepath.Join(s.dir, name), from, nil)
}

// readCapped reads a regular file that a jail wrote.
func readCapped(path string, limit int64) ([]byte, error) {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > limit:
		return nil, mirror.TooLarge()
	}
	return os.ReadFile(path)
}
