package handlers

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

func screenInstallation(_ string, p payload) screening {
	return screening{stream: fmt.Sprint("installation/", p.get("installation.id").Int())}
}

func decideInstallation(e *installationEvent) decision {
	all := task.Selector{Installation: e.Installation.ID}
	switch e.Action {
	case "suspend":
		return lose("The App's installation was suspended.", all)
	case "deleted":
		return lose("The App was uninstalled.", all)
	}
	return nothingLost()
}

func decideRepositories(e *installationEvent) decision {
	var removed []task.Selector
	for _, repo := range e.Removed {
		removed = append(removed, task.Selector{Repo: repo.ID})
	}
	return lose("The repository was removed from the App's installation.", removed...)
}

// lose stops the tasks that the App can no longer finish. why is public.
func lose(why string, tasks ...task.Selector) decision {
	// A payload that lacks its id must not select every task.
	tasks = slices.DeleteFunc(tasks, func(s task.Selector) bool { return s == task.Selector{} })
	if len(tasks) == 0 {
		return nothingLost()
	}
	return decision{action: Sync, reason: why, lost: tasks}
}

func nothingLost() decision {
	return decision{action: Sync, reason: "the App has lost access to nothing"}
}
