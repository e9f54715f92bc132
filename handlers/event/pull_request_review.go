package event

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/handlers/command"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

type reviewEvent struct {
	envelope
	Pull   pull `json:"pull_request"`
	Review struct {
		ID          int64     `json:"id"`
		Body        string    `json:"body"`
		State       string    `json:"state"`
		SubmittedAt time.Time `json:"submitted_at"`
	} `json:"review"`
}

func screenReview(action string, p payload) Screening {
	switch {
	case action != "submitted" && action != "dismissed":
		return dropAction(action)
	case action == "submitted" && strings.EqualFold(p.get("review.state").Str, "commented") && !command.Mentioned(p.get("review.body").Str):
		return drop("the review gives no verdict and does not contain " + command.Prefix)
	}
	return p.keep(pullNumber).urgentIf(mayStop(p.get("review.body").Str))
}

func decideReview(e *reviewEvent) Decision {
	// Either may be the last thing that a merge waits for.
	changed := e.news(task.PullChanged, e.Pull.Number)
	if e.Action == "dismissed" {
		return wake("a review was dismissed", changed)
	}
	order := e.order(Change, "a command in a review", e.Pull.subject(), fmt.Sprint("review/", e.Review.ID), e.Review.SubmittedAt)
	order.Order.ReviewID = e.Review.ID
	order.Eyes.Issue = e.Pull.Number // GitHub's REST API cannot react to a review

	d := commanded(order, e.Review.Body)
	switch state := strings.ToLower(e.Review.State); {
	case state == "approved" && d.IsOrder():
		d.Signal = changed
	case state == "approved":
		return wake("the pull request was approved", changed)
	case state == "changes_requested" && !d.IsOrder():
		return e.changesRequested(order)
	}
	return d
}

func (e *reviewEvent) changesRequested(d Decision) Decision {
	switch {
	case e.Sender.IsBot():
		return ignore(botsGiveNoOrders)
	case e.Pull.isClosed():
		return ignore("the pull request is closed")
	}
	d.Reason, d.provided = "changes were requested on the App's pull request", openedByApp(e.Pull.User)
	d.Order.Text = cmp.Or(strings.TrimSpace(e.Review.Body), "Make the changes that this review's comments ask for.")
	return d
}
