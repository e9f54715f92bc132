//go:build !linux

package sandbox

import "runtime"

func prepareHost() error {
	return &UnavailableError{
		Reason: "the jail needs Linux, and this is " + runtime.GOOS,
		Remedy: "Run moltenhub on Linux: in a container, a virtual machine or WSL 2.",
	}
}

func (*Sandbox) newBackend(*Docker) (backend, error) { return nil, prepareHost() }

// Init does nothing, since there is no jail on this system.
func Init() {}
