// Package docker runs one command in one container, through the Engine API.
//
// The engine must be on this host, since a container's files are mounted from
// here. Images are never pulled.
//
// Every container has a [Berth]: a directory for its own files, locked for as
// long as the process that made it lives. Containers and volumes are labelled
// with their berth, so [Engine.Sweep] can tell what a crash left behind from
// what another process is still using.
package docker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/moby/moby/client"

	"github.com/moltenhub-app/moltenhub/sandbox/tier"
)

// ErrNoImage means that the engine does not have a container's image.
var ErrNoImage = errors.New("the engine does not have the image")

// Engine is a Docker or Podman engine. It is safe for concurrent use.
type Engine struct {
	api    *client.Client
	socket string
	dir    string // of the berths
	traits atomic.Pointer[traits]
}

// traits are what differs between engines.
type traits struct {
	rootless   bool
	unenforced []tier.Resource
}

// New returns the engine behind a Unix socket, without calling it. Its berths
// are kept in dir, which several processes may share.
func New(socket, dir string) (*Engine, error) {
	api, err := client.New(client.WithHost("unix://" + socket))
	if err != nil {
		return nil, fmt.Errorf("use the engine at %s: %w", socket, err)
	}
	return &Engine{api: api, socket: socket, dir: dir}, nil
}

// Unenforced lists the resources that the engine cannot limit.
func (e *Engine) Unenforced(ctx context.Context) ([]tier.Resource, error) {
	t, err := e.learn(ctx)
	return t.unenforced, err
}

func (e *Engine) learn(ctx context.Context) (traits, error) {
	if known := e.traits.Load(); known != nil {
		return *known, nil
	}
	result, err := e.api.Info(ctx, client.InfoOptions{})
	if err != nil {
		return traits{}, fmt.Errorf("ask the engine about itself: %w", err)
	}
	info := result.Info
	t := traits{rootless: slices.ContainsFunc(info.SecurityOptions, func(option string) bool { return strings.HasPrefix(option, "name=rootless") })}
	for resource, enforced := range map[tier.Resource]bool{tier.Memory: info.MemoryLimit, tier.CPUs: info.CPUCfsQuota, tier.Processes: info.PidsLimit} {
		if !enforced {
			t.unenforced = append(t.unenforced, resource)
		}
	}
	slices.Sort(t.unenforced)
	e.traits.Store(&t)
	return t, nil
}

// user returns the container's user whose files belong to the server's.
func (t traits) user() string {
	if t.rootless {
		return "0:0"
	}
	return fmt.Sprintf("%d:%d", os.Geteuid(), os.Getegid())
}
