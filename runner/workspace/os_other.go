//go:build !linux

package workspace

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"time"
)

// The jail needs Linux, so no workspace is filled on other systems.

func freeSpace(string) uint64 { return math.MaxUint64 }

func checkOwned(string) error { return nil }

func openNamedPipe(string) (*os.File, error) { return nil, errors.ErrUnsupported }

func identify(fs.FileInfo) (uint64, time.Time) { return 0, time.Time{} }
