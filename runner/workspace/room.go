package workspace

import (
	"errors"
	"syscall"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// minFree is the space that a base needs to take on another checkout.
const minFree = 512 << 20

var errNoRoom = errors.New("no room for a checkout")

// firstWithRoom returns the first base that has room.
func firstWithRoom(bases []*disk.Disk, free func(*disk.Disk) uint64) (*disk.Disk, error) {
	for _, base := range bases {
		if free(base) >= minFree {
			return base, nil
		}
	}
	return nil, failure.Wrap(errNoRoom, failure.Infrastructure,
		"The server has less than 512 MiB free for workspaces.", "Ask the operator to free some space, then retry.")
}

// OutOfRoom reports whether a full disk explains err. Most programs fail in
// their own words on one, so it also looks at the disks.
func (m *Manager) OutOfRoom(err error) bool {
	const nearlyNone = 16 << 20
	if errors.Is(err, errNoRoom) || errors.Is(err, git.ErrDiskFull) || errors.Is(err, syscall.ENOSPC) {
		return true
	}
	return m.dataDisk().Free() < nearlyNone
}
