package event

import (
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

// fixLabel on an issue acts as the command "/agent fix this".
const fixLabel = "moltenhub"

type issuesEvent struct {
	envelope
	Issue issue `json:"issue"`
	Label label `json:"label"`
}

func screenIssue(action string, p payload) Screening {
	switch action {
	case "labeled":
		return screenLabel(p, fixLabel, "issue.number")
	case "closed":
		return p.keep("issue.number").urgentIf(true)
	}
	return dropAction(action)
}

func screenLabel(p payload, name, number string) Screening {
	if !strings.EqualFold(p.get("label.name").Str, name) {
		return drop("the label is not " + name)
	}
	return p.keep(number)
}

func decideIssue(e *issuesEvent) Decision {
	if e.Action == "closed" {
		return wake("the issue was closed", e.news(task.IssueClosed, e.Issue.Number))
	}
	d := e.labelled(Change, e.Issue.topic, e.Issue.subject(), e.Label)
	if d.IsOrder() {
		d.Order.Text = "fix this"
	}
	return d
}

// labelled is the order that a label gives.
func (e envelope) labelled(action Action, t topic, subject task.Subject, l label) Decision {
	if e.Sender.IsBot() {
		return ignore(botsGiveNoOrders)
	}
	d := e.order(action, "the label "+l.Name+" was added", subject, t.act("label"), t.UpdatedAt)
	d.Order.Label, d.Eyes.Issue = l.Name, t.Number
	return d
}
