package handlers

import (
	"context"
	"fmt"
	"slices"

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

// installationEvent is an installation or an installation_repositories event.
type installationEvent struct {
	envelope
	Removed []struct {
		ID int64 `json:"id"`
	} `json:"repositories_removed"`
}

func screenInstallation(_ string, p payload) screening {
	return screening{stream: fmt.Sprint("installation/", p.get("installation.id").Int())}
}

func decideInstallation(e *installationEvent) decision {
	all := task.Selector{Installation: e.Installation.ID}
	switch e.Action {
	case "suspend":
		return e.lose("The App's installation was suspended.", all)
	case "deleted":
		return e.lose("The App was uninstalled.", all)
	}
	return e.sync()
}

func decideRepositories(e *installationEvent) decision {
	var removed []task.Selector
	for _, repo := range e.Removed {
		removed = append(removed, task.Selector{Repo: repo.ID})
	}
	return e.lose("The repository was removed from the App's installation.", removed...)
}

// lose also stops the tasks that the App can no longer finish, without waiting
// for GitHub to confirm it. why is public.
func (e envelope) lose(why string, tasks ...task.Selector) decision {
	d := e.sync()
	// A payload that lacks its id must not select every task.
	if d.lost = slices.DeleteFunc(tasks, func(s task.Selector) bool { return s == task.Selector{} }); len(d.lost) > 0 {
		d.reason = why
	}
	return d
}

func (e envelope) sync() decision {
	return decision{action: Sync, reason: "the list of repositories may have changed", changed: e.repo()}
}
