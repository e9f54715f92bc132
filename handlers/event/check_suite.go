package event

import (
	"fmt"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

type checkSuiteEvent struct {
	envelope
	Suite struct {
		check
		UpdatedAt time.Time `json:"updated_at"`
	} `json:"check_suite"`
}

func screenCheckSuite(action string, p payload) Screening {
	switch action {
	case "completed":
		return p.keepIfWatched("check_suite.head_sha")
	case "rerequested":
		return p.keep("check_suite.pull_requests.0.number")
	}
	return dropAction(action)
}

func decideCheckSuite(e *checkSuiteEvent) Decision {
	suite := e.Suite
	if e.Action == "completed" {
		return e.checksChanged(suite.Head, suite.App.ID, false)
	}
	// "Re-run all checks" names no run, so it goes to the newest task.
	which := task.Selector{Repo: e.Repository.ID, Head: suite.Head}
	if len(suite.Pulls) > 0 {
		which = task.Selector{Repo: e.Repository.ID, Number: suite.Pulls[0].Number}
	}
	return e.rerun(Click{App: suite.App.ID, Task: which}, fmt.Sprintf("suite/%d/%d", suite.ID, suite.UpdatedAt.Unix()))
}
