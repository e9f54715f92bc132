package handlers

import (
	"context"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Fleet is the list of installed repositories.
type Fleet interface {
	SyncInstallation(ctx context.Context, id int64) error
	SyncRepo(context.Context, task.Repo) error
}

// resync has the list follow an event, which names a repository or only an installation.
func (h *Handlers) resync(ctx context.Context, changed task.Repo) error {
	switch {
	case changed.Installation == 0:
		return nil
	case changed.ID == 0:
		return h.fleet.SyncInstallation(ctx, changed.Installation)
	}
	return h.fleet.SyncRepo(ctx, changed)
}
