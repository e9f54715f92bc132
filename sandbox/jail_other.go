//go:build !linux

package sandbox

import (
	"context"
	"runtime"
)

func prepareHost() error {
	return &UnavailableError{
		Reason: "the jail needs Linux, and this is " + runtime.GOOS,
		Remedy: "Run moltenhub on Linux: in a container, a virtual machine or WSL 2.",
	}
}

// Run fails, since there is no jail on this system.
func (s *Sandbox) Run(context.Context, Spec) (int, error) { return -1, prepareHost() }

// Init does nothing, since there is no jail on this system.
func Init() {}
