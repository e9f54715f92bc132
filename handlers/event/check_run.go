package event

import (
	"fmt"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// check is what a check run and a check suite have in common.
type check struct {
	ID   int64  `json:"id"`
	Head string `json:"head_sha"`
	App  struct {
		ID int64 `json:"id"`
	} `json:"app"`
	Pulls []struct {
		Number int `json:"number"`
	} `json:"pull_requests"` // empty for a fork's branch
}

type checkRunEvent struct {
	envelope
	Run struct {
		check
		Status      string    `json:"status"`
		ExternalID  string    `json:"external_id"`
		CompletedAt time.Time `json:"completed_at"`
	} `json:"check_run"`
	Button struct {
		ID string `json:"identifier"`
	} `json:"requested_action"`
}

// Click is a press of a button, or of Re-run, on the App's check.
type Click struct {
	App   int64         // whose check it is
	Task  task.Selector // the task that the check shows
	Rerun bool
}

func screenCheckRun(action string, p payload) Screening {
	switch action {
	case "created", "completed":
		if p.get("check_run.name").Str == report.CheckName {
			return drop(OwnCheck)
		}
		return p.keepIfWatched("check_run.head_sha")
	case "rerequested", "requested_action":
		return p.keep("check_run.pull_requests.0.number").urgentIf(p.get("requested_action.identifier").Str == report.StopButton)
	}
	return dropAction(action)
}

// OwnCheck is the reason to ignore news of a check that the App itself writes.
const OwnCheck = "the check is the App's own"

func decideCheckRun(e *checkRunEvent) Decision {
	if e.Action == "created" || e.Action == "completed" {
		return e.checksChanged(e.Run.Head, e.Run.App.ID, e.Action == "created" && e.Run.Status != "completed")
	}
	if e.Run.ExternalID == "" {
		return ignore("the check belongs to no task")
	}
	// A click has no id, but the next one usually meets a check that ended at another time.
	act := fmt.Sprintf("check/%d/%d/%.20q", e.Run.ID, e.Run.CompletedAt.Unix(), e.Button.ID)
	c := Click{App: e.Run.App.ID, Task: task.Selector{Repo: e.Repository.ID, ID: e.Run.ExternalID}}
	switch {
	case e.Action == "rerequested":
		return e.rerun(c, act)
	case e.Button.ID == report.RetryButton:
		return e.clicked(Retry, "Retry was clicked on the App's check", c, act)
	case e.Button.ID == report.ReleaseButton:
		d := e.clicked(Release, "Release CI was clicked on the App's check", c, act)
		d.Order.Text = e.Run.Head
		return d
	case e.Button.ID == report.StopButton:
		return e.clicked(Stop, "Stop was clicked on the App's check", c, act)
	}
	return ignore("the App has no such button")
}

func (e envelope) checksChanged(head string, app int64, started bool) Decision {
	d := wake("the checks of a commit changed", task.Signal{Repo: e.Repository.ID, Kind: task.ChecksChanged, Head: head})
	if d.CheckApp = app; started {
		d.Signal.Kind = task.CheckStarted
	}
	return d
}

func (e envelope) rerun(c Click, act string) Decision {
	c.Rerun = true
	return e.clicked(Review, "Re-run was clicked on the App's check: a retry if its task failed or was stopped, else a review", c, act)
}

// clicked leaves the subject open: the task knows it, and the payload may not.
func (e envelope) clicked(action Action, reason string, c Click, act string) Decision {
	if e.Sender.IsBot() {
		return ignore(botsGiveNoOrders)
	}
	d := e.order(action, reason, task.Subject{}, act, time.Time{})
	d.Clicked = &c
	return d
}
