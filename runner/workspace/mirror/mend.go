package mirror

import (
	"context"
	"errors"

	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// FromGit reports whether err came from a git command that failed.
func FromGit(err error) bool {
	_, failed := errors.AsType[*git.Error](err)
	return failed
}

// Mend checks the whole mirror, and rebuilds it if it is corrupt. It is for a
// failure that does not look like damage: the methods mend any that does.
func (m *Mirror) Mend(ctx context.Context) error {
	if !disk.Exists(m.dir) {
		return nil
	}
	// No ref leads git's check to the pack of a change, so each is imported anew.
	m.mu.Lock()
	clear(m.checked)
	m.mu.Unlock()
	if err := m.repair(ctx); err != nil {
		return err
	}
	m.refill(ctx)
	return nil
}
