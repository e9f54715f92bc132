package sandbox

import (
	"fmt"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

const (
	doorFile = "control"
	jailDoor = "/run/moltenhub/control"
)

// door is the named socket by which a container, which can inherit no
// descriptor, gets its control connection. It admits one caller: init, which
// calls before any untrusted code has run.
type door struct{ listener *net.UnixListener }

func openDoor(dir string) (*door, error) {
	parent, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	// The directory's own path may be too long for a socket's address.
	listener, err := net.ListenUnix("unixpacket", &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", parent.Fd(), doorFile)})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	return &door{listener}, nil
}

// accept waits for init and hands it the command's standard input. It returns
// io.EOF if the door is closed first.
func (d *door) accept(stdin *os.File) (*control, error) {
	defer d.close()
	defer stdin.Close()
	conn, err := d.listener.AcceptUnix()
	if err != nil {
		return nil, io.EOF
	}
	_, _, _ = conn.WriteMsgUnix([]byte{0}, unix.UnixRights(int(stdin.Fd())), nil) // if init is gone, so are its reports
	return &control{conn: conn}, nil
}

func (d *door) close() { d.listener.Close() }

// knock is the container's side. It returns once the server has accepted, so that
// no command can run and end unnoticed.
func knock() (server, stdin *os.File, err error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	if err := unix.Connect(fd, &unix.SockaddrUnix{Name: jailDoor}); err != nil {
		return nil, nil, err
	}
	rights := make([]byte, unix.CmsgSpace(4))
	if _, _, _, _, err := unix.Recvmsg(fd, make([]byte, 1), rights, unix.MSG_CMSG_CLOEXEC); err != nil {
		return nil, nil, err
	}
	stdin, err = receiveFile(rights)
	return os.NewFile(uintptr(fd), "control"), stdin, err
}
