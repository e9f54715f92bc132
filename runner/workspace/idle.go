package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// mirrorLife is how long a mirror outlives its last use.
const mirrorLife = 14 * 24 * time.Hour

// HasMirror reports whether there is a mirror of the repository that key identifies.
func (m *Manager) HasMirror(key string) bool {
	return exists(filepath.Join(m.mirrorDir, digest(key)+".git"))
}

// touch records a use. A mirror that misses one is at worst fetched again.
func (r *Mirror) touch() { _ = os.Chtimes(r.dir, time.Time{}, time.Now()) }

// SweepMirrors deletes the mirrors that are idle as of now. None goes before
// the kept workspaces that borrow its objects.
func (m *Manager) SweepMirrors(ctx context.Context, now time.Time) (err error) {
	for _, file := range listFiles(m.mirrorDir) {
		if file.IsDir() {
			err = errors.Join(err, m.sweepMirror(ctx, filepath.Join(m.mirrorDir, file.Name()), now.Add(-mirrorLife-m.keep)))
		}
	}
	if err != nil {
		return fmt.Errorf("sweep mirrors: %w", err)
	}
	return nil
}

func (m *Manager) sweepMirror(ctx context.Context, dir string, usedBefore time.Time) error {
	lock := flock.New(dir + ".lock")
	if free, err := lock.TryLock(); !free {
		return err
	}
	defer lock.Close()
	if info, err := os.Stat(dir); err == nil && info.ModTime().Before(usedBefore) {
		return m.discard(ctx, m.disk, dir)
	}
	return nil
}
