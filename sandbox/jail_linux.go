package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// The descriptors that bubblewrap inherits, in the order of exec.Cmd.ExtraFiles.
const (
	controlFD   = 3 + iota // the jail's reports to the server
	infoFD                 // bubblewrap names the jail's process 1 here
	firstFileFD            // the contents of the files
)

// The scripts of process 1. Both begin with a report: if the server died before
// bubblewrap tied the jail's life to it, that fails and nothing runs.
// Bubblewrap's own reaper is not used, as /proc/1/exe would lead to its binary on
// a writable mount of the host.
const (
	runCommand = `echo '{"Ready":true}' >&3 || exit; exec 3>&-; (exec "$@"); exit`
	runInit    = `echo '{}' >&3 || exit; "$@"; exit`
)

// prepareHost keeps the descriptors that the server inherited out of its jails.
// Go marks only those that it opened itself.
func prepareHost() error {
	open, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return &UnavailableError{Reason: err.Error(), Remedy: "Mount /proc."}
	}
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	return nil
}

// Run runs a command in a new jail and returns its exit code: as in a shell, 127
// when it does not exist and 128+n after signal n. No process of the jail is left
// when Run returns.
//
// The error is an [*UnavailableError] when the jail could not start, a
// [*ServiceError] when a service could not, and the context's cause when the
// context ended, which kills the jail at once.
func (s *Sandbox) Run(ctx context.Context, spec Spec) (int, error) {
	if ctx.Err() != nil {
		return -1, context.Cause(ctx)
	}
	args, err := s.arguments(spec)
	if err != nil {
		return -1, fmt.Errorf("prepare the jail: %w", err)
	}
	cmd := exec.Command(s.codex.bubblewrap(), args...)
	cmd.Env = []string{}
	// Its own group keeps Ctrl-C from ending the jail ahead of the server.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	complaint := connect(cmd, spec)

	// The kernel kills the jail when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	control, kill, err := start(cmd, files(spec))
	if err != nil {
		return -1, &UnavailableError{Reason: err.Error(), Remedy: remedyDoctor}
	}
	defer control.close()
	defer context.AfterFunc(ctx, kill)()

	startErr := control.awaitReady(ctx, spec.Gateway)
	if startErr != nil && !errors.Is(startErr, io.EOF) {
		kill()
	}
	err = cmd.Wait()
	_, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return -1, context.Cause(ctx)
	case errors.Is(startErr, io.EOF):
		return -1, Diagnose(complaint.String())
	case startErr != nil:
		return -1, startErr
	case err != nil && !exited:
		return -1, fmt.Errorf("copy the jail's input and output: %w", err)
	case !cmd.ProcessState.Exited():
		return -1, &UnavailableError{Reason: "bubblewrap ended with " + cmd.ProcessState.String(), Remedy: "Check whether the server ran out of memory."}
	}
	return cmd.ProcessState.ExitCode(), nil
}

func (s *Sandbox) arguments(spec Spec) ([]string, error) {
	if len(spec.Args) == 0 {
		return nil, errors.New("no command given")
	}
	layout, err := s.layout(spec.Mounts)
	if err != nil {
		return nil, err
	}
	args := append([]string{
		"--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL",
		"--die-with-parent", "--new-session", "--as-pid-1", "--hostname", "sandbox",
		"--info-fd", strconv.Itoa(infoFD),
	}, layout...)
	for i, file := range files(spec) {
		args = append(args, "--file", strconv.Itoa(firstFileFD+i), file.Path)
	}

	path := slices.Concat(s.toolchains.path, []string{jailCodex + "/codex-path"})
	for _, variable := range slices.Concat(
		[]string{"HOME=/tmp", "LANG=C.UTF-8"}, s.toolchains.env, spec.Env, []string{"PATH=" + strings.Join(path, ":")},
	) {
		name, value, ok := strings.Cut(variable, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("environment variable %q is not NAME=value", variable)
		}
		args = append(args, "--setenv", name, value)
	}
	args = append(args, "--remount-ro", "/", "--chdir", cmp.Or(spec.Dir, "/"), "--", "/bin/sh", "-c")

	if spec.Gateway == nil && len(spec.Services) == 0 {
		return slices.Concat(args, []string{runCommand, "sh"}, spec.Args), nil
	}
	plan, err := json.Marshal(initPlan{Gateway: spec.Gateway != nil, Services: spec.Services})
	return slices.Concat(args, []string{runInit, "sh", Self, initFlag, string(plan)}, spec.Args), err
}

// files adds stand-ins for the host's /etc, which names its users and its neighbours.
func files(spec Spec) []File {
	return append([]File{
		{"/etc/passwd", []byte("agent:x:1000:1000::/tmp:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n")},
		{"/etc/group", []byte("agent:x:1000:\nnogroup:x:65534:\n")},
		{"/etc/hosts", []byte("127.0.0.1 localhost sandbox\n::1 localhost\n")},
	}, spec.Files...)
}

// start starts bubblewrap. The function it returns kills the jail's process 1
// and not bubblewrap, which then exits only when every other process is gone.
func start(cmd *exec.Cmd, files []File) (_ *control, kill func(), err error) {
	closeInherited := func() {
		for _, file := range cmd.ExtraFiles {
			file.Close()
		}
		cmd.ExtraFiles = nil
	}
	defer closeInherited()

	control, jailEnd, err := newControl()
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		if err != nil {
			control.close()
		}
	}()
	cmd.ExtraFiles = append(cmd.ExtraFiles, jailEnd)

	info, infoEnd, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer info.Close()
	cmd.ExtraFiles = append(cmd.ExtraFiles, infoEnd)

	for _, file := range files {
		fd, err := unix.MemfdCreate("file", unix.MFD_CLOEXEC)
		if err != nil {
			return nil, nil, err
		}
		memory := os.NewFile(uintptr(fd), file.Path)
		cmd.ExtraFiles = append(cmd.ExtraFiles, memory)
		if _, err := memory.WriteAt(file.Content, 0); err != nil {
			return nil, nil, err
		}
	}
	if err := cmd.Start(); err != nil {
		return nil, nil, err
	}
	closeInherited()

	// Without this message there is no jail, and bubblewrap is on its way out.
	var jail struct {
		PID int `json:"child-pid"`
	}
	victim := cmd.Process
	if json.NewDecoder(info).Decode(&jail) == nil {
		victim, _ = os.FindProcess(jail.PID) // always succeeds on Unix
	}
	return control, func() { _ = victim.Kill() }, nil
}
