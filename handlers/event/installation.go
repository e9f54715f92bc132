package event

import (
	"fmt"
	"slices"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

// installationEvent is an installation or an installation_repositories event.
type installationEvent struct {
	envelope
	Removed []struct {
		ID int64 `json:"id"`
	} `json:"repositories_removed"`
}

func screenInstallation(_ string, p payload) Screening {
	return Screening{Stream: fmt.Sprint("installation/", p.get("installation.id").Int())}
}

func decideInstallation(e *installationEvent) Decision {
	all := task.Selector{Installation: e.Installation.ID}
	switch e.Action {
	case "suspend":
		return e.lose("The App's installation was suspended.", all)
	case "deleted":
		return e.lose("The App was uninstalled.", all)
	}
	return e.sync()
}

func decideRepositories(e *installationEvent) Decision {
	var removed []task.Selector
	for _, repo := range e.Removed {
		removed = append(removed, task.Selector{Repo: repo.ID})
	}
	return e.lose("The repository was removed from the App's installation.", removed...)
}

// lose also stops the tasks that the App can no longer finish, without waiting
// for GitHub to confirm it. why is public.
func (e envelope) lose(why string, tasks ...task.Selector) Decision {
	d := e.sync()
	// A payload that lacks its id must not select every task.
	if d.Lost = slices.DeleteFunc(tasks, func(s task.Selector) bool { return s == task.Selector{} }); len(d.Lost) > 0 {
		d.Reason = why
	}
	return d
}

func (e envelope) sync() Decision {
	return Decision{Action: Sync, Reason: "the list of repositories may have changed", Changed: e.repo()}
}
