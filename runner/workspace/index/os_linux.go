package index

import (
	"io/fs"
	"syscall"
	"time"
)

// identify returns a file's inode, and when that last changed.
func identify(info fs.FileInfo) (inode uint64, changed time.Time) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, time.Unix(stat.Ctim.Unix())
}
