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

	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"

	"github.com/moltenhub-app/moltenhub/sandbox/cgroup"
	"github.com/moltenhub-app/moltenhub/sandbox/docker"
	"github.com/moltenhub-app/moltenhub/sandbox/tier"
)

// The descriptors that bubblewrap inherits, in the order of exec.Cmd.ExtraFiles.
const (
	controlFD   = 3 + iota // the jail's reports to the server
	infoFD                 // bubblewrap names the jail's process 1 here
	firstFileFD            // the contents of the files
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

func (s *Sandbox) newBackend(opts *Docker) (backend, error) {
	if opts != nil {
		engine, err := docker.New(opts.Socket, resolve(opts.Dir))
		return containers{s, engine, opts.Image}, err
	}
	return local{s, cgroup.Open()}, nil
}

// local is the back end whose jails are made by bubblewrap.
type local struct {
	*Sandbox
	groups *cgroup.Tree
}

func (l local) unenforced(context.Context) ([]tier.Resource, error) {
	return l.groups.Unenforced(), nil
}

func (l local) sweep(context.Context) error {
	l.groups.Sweep()
	return nil
}

func (l local) run(ctx context.Context, spec Spec) (int, error) {
	if !spec.Tier.Isolates() {
		return -1, &UnavailableError{Reason: fmt.Sprintf("the local back end has no tier %d", spec.Tier), Remedy: remedyBackend}
	}
	args, err := l.arguments(spec)
	if err != nil {
		return -1, fmt.Errorf("prepare the jail: %w", err)
	}
	cmd := exec.Command(l.codex.bubblewrap(), args...)
	cmd.Env = []string{}
	// Its own group keeps Ctrl-C from ending the jail ahead of the server.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	streams := streamsOf(spec)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = streams.stdin, streams.stdout, streams.stderr

	group, err := l.groups.Confine(cmd, spec.Limits)
	if err != nil {
		return -1, &UnavailableError{Reason: err.Error(), Remedy: remedyDoctor}
	}
	defer func() {
		if group.OutOfMemory() {
			spec.starved()
		}
		if err := group.Close(); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("a control group is left behind")
		}
	}()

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
	case errors.Is(startErr, io.EOF):
		return -1, Diagnose(streams.complaint.String())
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
	command, err := spec.command()
	if err != nil {
		return nil, err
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

	path := slices.Concat(s.toolchains.path, []string{jailCodexPath})
	for _, variable := range slices.Concat(s.toolchains.env, spec.environment(), []string{"PATH=" + strings.Join(path, ":")}) {
		name, value, _ := strings.Cut(variable, "=")
		args = append(args, "--setenv", name, value)
	}
	return slices.Concat(args, []string{"--remount-ro", "/", "--chdir", cmp.Or(spec.Dir, "/"), "--"}, command), nil
}

// files adds stand-ins for the host's /etc, which names its users and its neighbours.
func files(spec Spec) []File {
	return slices.Concat(accounts(), []File{{"/etc/hosts", []byte("127.0.0.1 localhost sandbox\n::1 localhost\n")}}, spec.Files)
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
