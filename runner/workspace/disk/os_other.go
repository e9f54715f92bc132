//go:build !linux

package disk

import "math"

// Free is boundless here: the jail needs Linux, so nothing is filled on other systems.
func (*Disk) Free() uint64 { return math.MaxUint64 }

func checkOwned(string) error { return nil }
