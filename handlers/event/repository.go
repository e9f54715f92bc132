package event

import (
	"fmt"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

func screenRepository(_ string, p payload) Screening {
	return Screening{Stream: fmt.Sprint("repository/", p.get("repository.id").Int())}
}

func decideRepository(e *envelope) Decision {
	switch e.Action {
	case "deleted", "archived", "transferred":
		return e.lose("The repository was "+e.Action+".", task.Selector{Repo: e.Repository.ID})
	}
	return e.sync()
}
