package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

// Purge deletes the workspaces whose names are doomed, whatever their age.
func (m *Manager) Purge(ctx context.Context, doomed func(name string) bool) (failed error) {
	for _, b := range m.bases {
		entries, err := os.ReadDir(b.tasks())
		failed = errors.Join(failed, err)
		for _, entry := range entries {
			if doomed(entry.Name()) {
				failed = errors.Join(failed, m.discard(ctx, b, filepath.Join(b.tasks(), entry.Name())))
			}
		}
	}
	return failed
}
