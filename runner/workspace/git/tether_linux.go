package git

import (
	"context"
	"os/exec"
	"syscall"
)

// The kernel signals only a direct child when the server dies, and git does
// not pass that on to a transport that hangs. This shell ends the whole group.
const tether = `trap 'kill -KILL 0' TERM; exec 3<&0; "$@" <&3 3<&- & wait $!`

// tethered returns a command whose descendants end with ctx or with the server.
// A detached one has no terminal, so ssh fails where it would wait for an answer.
func tethered(ctx context.Context, argv []string, detached bool) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", tether, "sh"}, argv...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: detached, Setpgid: !detached, Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}
