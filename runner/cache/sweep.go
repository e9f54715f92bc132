package cache

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
	"github.com/moltenhub-app/moltenhub/sandbox"
)

const (
	// idleLife is how long a cache outlives its last use.
	idleLife = 14 * 24 * time.Hour
	// strayLife is the same for a layer that is not in the stack. It outlasts any jail.
	strayLife = 24 * time.Hour
)

// Remove deletes the cache, once no draft is open.
func (c Cache) Remove(ctx context.Context) error {
	lock, err := c.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	return c.remove(ctx)
}

func (c Cache) remove(ctx context.Context) error {
	// The state goes first, so that no set-up relies on what is half deleted.
	if err := errors.Join(os.RemoveAll(filepath.Join(c.dir, stateFile)), git.RemoveAll(ctx, c.dir)); err != nil {
		return fmt.Errorf("delete a cache: %w", err)
	}
	return nil
}

// Sweep deletes the caches that are idle as of now, the layers of earlier
// stacks, and the drafts of dead processes.
func (d Dir) Sweep(ctx context.Context, now time.Time) (err error) {
	for _, dir := range subdirs(string(d)) {
		err = errors.Join(err, Cache{dir}.sweep(ctx, now))
	}
	return err
}

func (c Cache) sweep(ctx context.Context, now time.Time) error {
	lock := flock.New(c.dir + ".lock")
	if free, err := lock.TryLock(); !free {
		return err
	}
	defer lock.Close()
	olderThan := func(life time.Duration, path string) bool {
		info, err := os.Stat(path)
		return err == nil && now.Sub(info.ModTime()) > life
	}
	if olderThan(idleLife, filepath.Join(c.dir, stateFile)) {
		return c.remove(ctx)
	}
	stack := c.read().Layers
	for _, dir := range subdirs(c.dir) {
		if !slices.Contains(stack, sandbox.Written(dir)) && olderThan(strayLife, dir) {
			if err := git.RemoveAll(ctx, dir); err != nil {
				return fmt.Errorf("delete a cache's layer: %w", err)
			}
		}
	}
	return nil
}

// subdirs returns the directories that can be read in dir.
func subdirs(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
