package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Free returns the bytes available: none if the directory cannot be reached.
func (d *Disk) Free() uint64 {
	var fs unix.Statfs_t
	if unix.Statfs(d.Dir, &fs) != nil {
		return 0
	}
	return fs.Bavail * uint64(fs.Bsize)
}

// checkOwned refuses a name that another user took first in a shared place
// such as /dev/shm.
func checkOwned(dir string) error {
	var stat unix.Stat_t
	if err := unix.Lstat(dir, &stat); err != nil {
		return err
	}
	if int(stat.Uid) != os.Geteuid() {
		return errors.New("it belongs to another user")
	}
	return nil
}
