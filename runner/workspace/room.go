package workspace

import (
	"errors"
	"syscall"

	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// ErrNoRoom is in the chain of a checkout that no base had room for.
var ErrNoRoom = errors.New("no room for a checkout")

// OutOfRoom reports whether a full disk explains err. Most programs fail in
// their own words on one, so it also looks at the disks.
func (m *Manager) OutOfRoom(err error) bool {
	const nearlyNone = 16 << 20
	if errors.Is(err, ErrNoRoom) || errors.Is(err, git.ErrDiskFull) || errors.Is(err, syscall.ENOSPC) {
		return true
	}
	return freeSpace(m.disk.dir) < nearlyNone
}
