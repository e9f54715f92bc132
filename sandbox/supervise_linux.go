package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/moltenhub-app/moltenhub/sandbox/cgroup"
)

const (
	superviseFlag = "--container-init"
	jailLaunch    = "/run/moltenhub/launch.json"
)

// launch tells a container's init what to run. It is a file, so that the engine
// keeps no record of the command and its variables do not act on init.
type launch struct {
	Args, Env []string
	Dir       string
	Isolated  bool
	Merged    bool // standard output and error are one stream
}

// supervise is a container's first process. It runs the command, reaps orphans,
// and ends the container when the command or the server ends.
func supervise() (exitCode int, err error) {
	var l launch
	data, err := os.ReadFile(jailLaunch)
	if err == nil {
		err = json.Unmarshal(data, &l)
	}
	if err == nil {
		err = os.Chdir(l.Dir)
	}
	if err != nil {
		return 1, err
	}
	server, stdin, err := knock()
	if err != nil {
		return 1, fmt.Errorf("reach the server: %w", err)
	}
	cmd := l.command()
	cmd.Stdin, cmd.ExtraFiles = stdin, []*os.File{server}
	if err := cmd.Start(); err != nil {
		return 1, err
	}
	defer func() {
		if cgroup.OutOfMemory() {
			_ = json.NewEncoder(server).Encode(report{Starved: true}) // the server may be gone
		}
	}()
	go func() { // ends with the process
		_, _ = server.Read(make([]byte, 1)) // nothing more is sent, so this waits for the close
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}()
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return 1, err
		case pid != cmd.Process.Pid:
		case status.Signaled():
			return 128 + int(status.Signal()), nil
		default:
			return status.ExitStatus(), nil
		}
	}
}

func (l launch) command() *exec.Cmd {
	cmd := exec.Command(l.Args[0], l.Args[1:]...)
	// The image's variables are part of its toolchains.
	path := cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin")
	cmd.Env = slices.Concat(os.Environ(), l.Env, []string{"PATH=" + path + ":" + jailCodexPath})
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if l.Merged {
		cmd.Stdout = os.Stderr
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// As in the local jail, the command is user 1000 and its files are the server's.
	// From a user namespace of its own it cannot trace init either.
	if l.Isolated {
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getegid(), Size: 1}}
	}
	return cmd
}
