//go:build !linux

package workspace

import "math"

// The jail needs Linux, so no workspace is filled on other systems.

func freeSpace(string) uint64 { return math.MaxUint64 }

func checkOwned(string) error { return nil }
