// Package cache keeps each repository's dependency and build caches.
//
// A cache is a stack of layers, which jails see through an overlay mount. A
// layer never changes once it is in the stack, so any number of jails can have
// it mounted, each with its writes going elsewhere. Trusted set-up adds to the
// cache by writing to a [Draft], which then becomes the top layer.
//
// A stack that has grown too tall starts again from nothing. That is also what
// rids it of dependencies that are no longer used.
//
// On disk:
//
//	<dir>/<hash>/state.json   the stack; its time is that of the last use
//	<dir>/<hash>/<id>         a layer, a draft, or a layer of an earlier stack
//	<dir>/<hash>.lock         held while there is a draft
package cache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/rs/xid"

	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
	"github.com/moltenhub-app/moltenhub/sandbox"
)

const (
	// maxLayers keeps a mount's options within the page that the kernel allows.
	maxLayers = 12
	stateFile = "state.json"
	lockRetry = 25 * time.Millisecond
)

// Dir is the directory of all caches. Several processes may share it.
type Dir string

// Of returns the cache of the repository that key identifies.
func (d Dir) Of(key string) Cache {
	sum := sha256.Sum256([]byte(key))
	return Cache{filepath.Join(string(d), hex.EncodeToString(sum[:12]))}
}

// Cache is one repository's cache.
type Cache struct{ dir string }

// State is what a cache holds at one moment.
type State struct {
	// Layers are host directories, the lowest first.
	Layers []string `json:"layers"`
	// Stamps name the set-up steps whose downloads are in the layers.
	Stamps []string `json:"stamps"`
	// Hosts are where those came from. They travel with the cache, since a
	// set-up that finds it warm asks no host.
	Hosts []string `json:"hosts"`
}

// State returns the cache's content, and counts as a use. A damaged cache is
// empty, and so is filled again.
func (c Cache) State() State {
	s := c.read()
	if touch(filepath.Join(c.dir, stateFile)) != nil || len(Use(s.Layers)) < len(s.Layers) {
		return State{}
	}
	return s
}

func (c Cache) read() (s State) {
	data, err := os.ReadFile(filepath.Join(c.dir, stateFile))
	if err != nil || json.Unmarshal(data, &s) != nil {
		return State{}
	}
	return s
}

// Use keeps layers from being swept for a day, and returns those that still exist.
func Use(layers []string) []string {
	return slices.DeleteFunc(slices.Clone(layers), func(layer string) bool {
		_, err := os.Stat(layer)
		return err != nil || touch(filepath.Dir(layer)) != nil // a mounted layer is not touched itself
	})
}

// Draft is a layer in the making.
type Draft struct {
	// State is the cache that the draft lies on.
	State
	// Scratch is for the [sandbox.Mount] that collects the writes.
	Scratch string

	cache Cache
	lock  *flock.Flock
	kept  bool
}

// Draft waits until no other draft is open, and starts one for the steps that
// the stamps name. It returns nil if by then the cache holds them all.
func (c Cache) Draft(ctx context.Context, stamps []string) (*Draft, error) {
	if c.State().Holds(stamps...) {
		return nil, nil
	}
	lock, err := c.lock(ctx)
	if err != nil {
		return nil, err
	}
	d := &Draft{State: c.State(), Scratch: filepath.Join(c.dir, xid.New().String()), cache: c, lock: lock}
	if d.Holds(stamps...) {
		return nil, lock.Unlock()
	}
	if len(d.Layers) >= maxLayers {
		d.State = State{}
	}
	return d, nil
}

// Holds reports whether the cache has been filled by all the steps that the stamps name.
func (s State) Holds(stamps ...string) bool {
	return !slices.ContainsFunc(stamps, func(stamp string) bool { return !slices.Contains(s.Stamps, stamp) })
}

// Keep puts the draft on top of the stack. No jail may write to it afterwards.
func (d *Draft) Keep(stamps, hosts []string) error {
	data, err := json.Marshal(State{
		Layers: append(slices.Clone(d.Layers), sandbox.Written(d.Scratch)),
		Stamps: union(d.Stamps, stamps),
		Hosts:  union(d.Hosts, hosts),
	})
	staged := filepath.Join(d.Scratch, stateFile)
	if err == nil {
		err = os.WriteFile(staged, data, 0o600)
	}
	if err == nil {
		err = os.Rename(staged, filepath.Join(d.cache.dir, stateFile))
	}
	if err != nil {
		return fmt.Errorf("add to the cache: %w", err)
	}
	d.kept = true
	return nil
}

// Close lets the next draft start, and deletes this one unless it was kept.
func (d *Draft) Close(ctx context.Context) {
	_ = d.lock.Unlock() // closing the file releases it in any case
	if !d.kept {
		_ = git.RemoveAll(ctx, d.Scratch) // a sweep will try again
	}
}

func (c Cache) lock(ctx context.Context) (*flock.Flock, error) {
	lock := flock.New(c.dir + ".lock")
	err := os.MkdirAll(filepath.Dir(c.dir), 0o700)
	if err == nil {
		_, err = lock.TryLockContext(ctx, lockRetry)
	}
	if err != nil {
		return nil, fmt.Errorf("lock the cache: %w", err)
	}
	return lock, nil
}

func touch(path string) error { return os.Chtimes(path, time.Time{}, time.Now()) }

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
