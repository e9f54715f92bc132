//go:build !linux

package workspace

import (
	"errors"
	"math"
	"os"
)

// The jail needs Linux, so no workspace is filled on other systems.

func freeSpace(string) uint64 { return math.MaxUint64 }

func checkOwned(string) error { return nil }

func openNamedPipe(string) (*os.File, error) { return nil, errors.ErrUnsupported }
