// Package sandbox runs untrusted commands in a jail.
//
// A command in a jail has its own users, processes, mounts and network. It sees
// some programs and the mounts of its [Spec], and its only way out is the Spec's
// gateway. It dies with the server. The Spec also carries the tier and the
// limits, so a caller does not know which of the two back ends makes the jail:
//
//   - local is the bubblewrap that ships with the Codex CLI, in a control group.
//     Its programs are the system's and the toolchains on the server's PATH.
//   - docker is a container, and its programs are its image's. It alone offers
//     tiers 3 and 4, which give up all of the above on purpose.
//
// In both, a shell reports that the jail is up and runs the command. A jail with
// a gateway or services first passes through the server's own binary, which is
// also process 1 of a container. That is why every program that uses this
// package begins with [Init].
//
// The jail does not depend on Codex's own sandbox, which nests inside it and is
// the business of whoever starts an agent. There is no way to run unjailed.
package sandbox

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/moltenhub-app/moltenhub/sandbox/tier"
)

// GatewayURL is where a command finds its Spec's gateway, in a network of its own.
const GatewayURL = "http://" + gatewayAddress

// The port lies below the ephemeral range, and no common server uses it.
const (
	gatewayPort    = "19477"
	gatewayAddress = "127.0.0.1:" + gatewayPort
)

// Options describe the host.
type Options struct {
	// Path is the server's PATH, on which Codex and the toolchains are found.
	Path string
	// Home is the server's home directory. Only toolchains in it are visible.
	Home string
	// Hidden paths are never visible, even below a toolchain or a mount. A Spec
	// can still mount one part of a hidden directory by name.
	Hidden []string
	// Docker, if set, chooses that back end.
	Docker *Docker
}

// Docker describes a container engine on this host.
type Docker struct {
	Socket string
	Image  string // for a Spec that names none
	Dir    string // holds the files of running containers
}

// backend makes jails.
type backend interface {
	run(context.Context, Spec) (int, error)
	unenforced(context.Context) ([]tier.Resource, error)
	sweep(context.Context) error
}

// Sandbox starts jails. It is safe for concurrent use.
type Sandbox struct {
	codex      codexPackage
	self       string // the server's binary
	path       string // the server's PATH
	home       string
	hidden     []string
	system     []Mount
	toolchains toolchains
	backend    backend
}

// New finds Codex, its bubblewrap and the toolchains. It starts no jail: a host
// that forbids them is found out by Run or Probe. The error is an
// [*UnavailableError] when the operator can put it right.
func New(opts Options) (*Sandbox, error) {
	if err := prepareHost(); err != nil {
		return nil, err
	}
	codex, err := findCodex(opts.Path)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find the running program: %w", err)
	}
	s := &Sandbox{codex: codex, self: self, path: opts.Path, system: systemMounts()}
	if opts.Home != "" {
		s.home = resolve(opts.Home)
	}
	for _, path := range opts.Hidden {
		if path != "" {
			s.hidden = append(s.hidden, path)
		}
	}
	s.toolchains = findToolchains(opts.Path, s.home)
	if s.backend, err = s.newBackend(opts.Docker); err != nil {
		return nil, err
	}
	return s, nil
}

// Run runs a command in a new jail and returns its exit code: as in a shell, 127
// when it does not exist and 128+n after signal n. No process of the jail is left
// when Run returns.
//
// The error is an [*UnavailableError] when the jail could not start, a
// [*ServiceError] when a service could not, and the context's cause when the
// context ended, which kills the jail at once.
func (s *Sandbox) Run(ctx context.Context, spec Spec) (int, error) {
	if ctx.Err() != nil {
		return -1, context.Cause(ctx)
	}
	code, err := s.backend.run(ctx, spec)
	if ctx.Err() != nil {
		return -1, context.Cause(ctx)
	}
	return code, err
}

// Unenforced lists the resources that this host does not let a Spec limit.
func (s *Sandbox) Unenforced(ctx context.Context) ([]tier.Resource, error) {
	return s.backend.unenforced(ctx)
}

// Sweep removes the control groups or containers that a crash left behind.
func (s *Sandbox) Sweep(ctx context.Context) error { return s.backend.sweep(ctx) }

// Codex returns the path of the native Codex binary in the jail.
func (s *Sandbox) Codex() string { return jailCodex + "/bin/codex" }

// Spec describes one jailed command.
type Spec struct {
	// Args, Dir and Env use the jail's paths. Env is a list of NAME=value in
	// which the last wins; nothing is inherited and the sandbox sets PATH.
	Args []string
	Dir  string
	Env  []string

	// Mounts are applied in order, so a later one may cover part of an earlier.
	Mounts []Mount
	// Files must lie outside the Mounts.
	Files []File
	// Services start in order, each once the one before it is ready.
	Services []Service
	// Gateway serves GatewayURL. With nil there is no way out.
	Gateway http.Handler

	// Stdin must come to an end, since Run waits for it.
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	// Boundary holds the tier and the image; set it with Enclose. Tiers 1 and 2 are
	// the same jail, and differ in what the caller mounts.
	tier.Boundary
	Limits tier.Limits
	// OutOfMemory, if set, is called before Run returns if the kernel killed any
	// process of the jail for want of memory, whatever the command's exit code.
	OutOfMemory func()

	gatewayAddress string
}

// Mount shows a host path in the jail. Links in Source and Target are followed,
// so neither may pass through a place that untrusted code could have replaced.
type Mount struct {
	Source, Target string
	Mode           MountMode
	// Scratch is the host directory that keeps an Overlay's writes for later
	// jails, one at a time. Without it the writes last as long as the jail.
	Scratch string
	// Layers lie over an Overlay's Source, the lowest first. None may change
	// while it is mounted. With a Scratch, Source may be left out.
	Layers []string
}

// Written returns the directory that holds the writes kept in a Mount's
// Scratch. It can serve as one of another Mount's Layers.
func Written(scratch string) string { return filepath.Join(scratch, "upper") }

// File is a read-only file that exists only in the jail.
type File struct {
	Path    string
	Content []byte
}

// MountMode says what becomes of writes to a mount.
type MountMode int

// The mount modes.
const (
	ReadOnly MountMode = iota // refused
	Writable                  // they change Source
	Overlay                   // they succeed and leave Source as it was
)

// Service is a background program, such as a test database.
type Service struct {
	Name string
	// Command is a shell command. It may stay in the foreground or detach.
	Command string
	// Ready is a shell command, repeated until it succeeds. Empty means no wait.
	Ready string
	// Timeout bounds the wait for Ready. Zero means a minute.
	Timeout time.Duration
}
