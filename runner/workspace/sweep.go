package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
)

// Sweep deletes the workspaces that are not in use and were last used longer
// ago than Keep, idle spares and mirrors, and whatever dead processes left behind.
func (m *Manager) Sweep(ctx context.Context, inUse func(name string) bool) (err error) {
	now := time.Now()
	m.spares.drop(ctx, func(s *spare) bool { return now.Sub(s.since) > spareLife })
	for _, base := range m.bases {
		err = errors.Join(err, base.Sweep(ctx))
		before := now.Add(-m.keep)
		// A guest cannot tell which workspaces other guests are using, but none of those is older than its process.
		if m.guest {
			before = slices.MinFunc(append(base.Neighbours(), before), time.Time.Compare)
		}
		err = errors.Join(err, purge(ctx, base, func(w fs.FileInfo) bool { return w.ModTime().Before(before) && !inUse(w.Name()) }))
	}
	if err != nil {
		err = fmt.Errorf("sweep workspaces: %w", err)
	}
	// No mirror goes before the kept workspaces that borrow its objects.
	return errors.Join(err, m.Mirrors.Sweep(ctx, now.Add(-m.keep)))
}

// Purge deletes the workspaces whose names are doomed, whatever their age.
func (m *Manager) Purge(ctx context.Context, doomed func(name string) bool) (err error) {
	for _, base := range m.bases {
		err = errors.Join(err, purge(ctx, base, func(w fs.FileInfo) bool { return doomed(w.Name()) }))
	}
	return err
}

func purge(ctx context.Context, base *disk.Disk, doomed func(fs.FileInfo) bool) (err error) {
	for _, workspace := range disk.List(tasksIn(base)) {
		if doomed(workspace) {
			err = errors.Join(err, base.Discard(ctx, filepath.Join(tasksIn(base), workspace.Name())))
		}
	}
	return err
}

// RemoveMirror deletes the mirror and the spare checkouts of a repository.
func (m *Manager) RemoveMirror(ctx context.Context, key string) error {
	defer m.spares.drop(ctx, func(s *spare) bool { return s.repository == key })
	return m.Mirrors.Remove(ctx, key)
}
