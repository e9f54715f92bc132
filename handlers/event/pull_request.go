package event

import (
	"cmp"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

// reviewLabel on a pull request acts as the command "/agent review".
const reviewLabel = "moltenhub-review"

type pullEvent struct {
	envelope
	Pull  pull  `json:"pull_request"`
	Label label `json:"label"`
	// A review request names either a user or a team.
	Reviewer Account `json:"requested_reviewer"`
	Team     struct {
		Name string `json:"name"`
		Slug string `json:"slug"` // optional
	} `json:"requested_team"`
}

const pullNumber = "pull_request.number"

func screenPull(action string, p payload) Screening {
	switch action {
	case "labeled":
		return screenLabel(p, reviewLabel, pullNumber)
	case "edited":
		if !p.get("changes.base").Exists() {
			return drop("the edit left the base branch as it was")
		}
		return p.keep(pullNumber)
	case "opened", "ready_for_review", "review_requested", "synchronize", "closed":
		return p.keep(pullNumber).urgentIf(action == "closed")
	}
	return dropAction(action)
}

func decidePull(e *pullEvent) Decision {
	changed := e.news(task.PullChanged, e.Pull.Number)
	switch e.Action {
	case "labeled":
		return e.labelled(Review, e.Pull.topic, e.Pull.subject(), e.Label)
	case "review_requested":
		return e.reviewRequested()
	case "opened":
		return e.readyForReview()
	case "ready_for_review":
		d := e.readyForReview()
		d.Signal = changed
		return d
	case "closed":
		if e.Pull.Merged {
			return wake("the pull request was merged", e.news(task.PullMerged, e.Pull.Number))
		}
		return wake("the pull request was closed", e.news(task.PullClosed, e.Pull.Number))
	}
	return wake("the pull request has a new head or base", changed)
}

func (e *pullEvent) reviewRequested() Decision {
	reviewer := task.Reviewer{User: e.Reviewer.Login, Team: cmp.Or(e.Team.Slug, e.Team.Name)}
	name := cmp.Or(reviewer.User, reviewer.Team)
	switch {
	case name == "":
		return ignore("the request names no reviewer")
	case e.Sender.IsBot():
		return ignore(botsGiveNoOrders)
	}
	d := e.order(Review, "a review was requested from "+name, e.Pull.subject(), e.Pull.act("request/"+name), e.Pull.UpdatedAt)
	d.Order.Reviewer, d.Eyes.Issue = reviewer, e.Pull.Number
	d.provided = standsInForApp(reviewer, e.Repository.Owner.Login)
	return d
}

func (e *pullEvent) readyForReview() Decision {
	if e.Pull.Draft && e.Action == "opened" {
		return ignore("the pull request is a draft")
	}
	d := e.order(Review, "the pull request is ready for review", e.Pull.subject(), e.Pull.act(e.Action), e.Pull.UpdatedAt)
	d.provided, d.Unasked = reviewedOnOpen(e.Sender, e.Pull.User), true
	return d
}
