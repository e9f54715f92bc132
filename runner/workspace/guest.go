package workspace

import (
	"os"
	"path/filepath"
	"time"
)

// sweepBefore returns the time before which a workspace in b must last have
// been used for a sweep to take it. A guest cannot tell which workspaces other
// guests are using, but none of those is older than its process.
func (m *Manager) sweepBefore(b *base) time.Time {
	before := time.Now().Add(-m.keep)
	if !m.guest {
		return before
	}
	parent := filepath.Dir(b.scratch)
	for _, process := range listFiles(parent) {
		scratch := filepath.Join(parent, process.Name())
		if lock, err := os.Stat(scratch + ".lock"); err == nil && scratch != b.scratch && lock.ModTime().Before(before) {
			before = lock.ModTime()
		}
	}
	return before
}
