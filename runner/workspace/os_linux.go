package workspace

import (
	"os"

	"golang.org/x/sys/unix"
)

// openNamedPipe makes a named pipe and opens it without waiting for a reader.
func openNamedPipe(path string) (*os.File, error) {
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}
