//go:build !linux

package index

import (
	"io/fs"
	"time"
)

func identify(fs.FileInfo) (uint64, time.Time) { return 0, time.Time{} }
