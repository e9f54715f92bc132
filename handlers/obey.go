package handlers

import (
	"cmp"
	"context"
	"strings"

	"github.com/moltenhub-app/moltenhub/handlers/command"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// obey does what an authorised order says, and returns the task that it went
// to, if any. A user failure is a refusal.
func (h *Handlers) obey(ctx context.Context, d *decision) (taskID string, err error) {
	which := task.Selector{Repo: d.repo.ID, Number: d.subject.Number}
	if d.clicked != nil {
		if which, err = h.resolveClick(ctx, d); err != nil {
			return "", err
		}
	} else if which.Number == 0 {
		return "", failure.New(failure.User, "The delivery names no issue or pull request.", "Check what sends it.")
	}
	if err := h.checkTeams(ctx, d); err != nil {
		return "", err
	}
	if usage, lacks := (command.Command{Verb: command.Verb(d.action), Text: d.order.Text}).Lacks(); lacks {
		return "", failure.New(failure.User, "This command is incomplete.", "Write "+markdown.Code(usage)+".")
	}

	switch d.action {
	case Help:
		return "", h.reply(ctx, d, command.HelpText())
	case Status:
		tasks, err := h.runner.Tasks(ctx, which)
		if err != nil {
			return "", err
		}
		return "", h.reply(ctx, d, report.Status(tasks))
	case Stop:
		return h.stop(ctx, d, which)
	case Release:
		receipt, err := h.runner.Release(ctx, which, d.order)
		return receipt.TaskID, err
	case Retry:
		receipt, err := h.runner.Retry(ctx, which, d.order)
		return receipt.TaskID, err
	default:
		return h.submit(ctx, d)
	}
}

func (h *Handlers) submit(ctx context.Context, d *decision) (taskID string, err error) {
	req := task.Request{
		Kind: task.Kind(d.action), Source: task.FromGitHub, Order: d.order, Subject: d.subject,
		Targets: []task.Location{{GitHub: d.repo}}, Level: d.level,
	}
	if d.action == Task {
		var name string
		name, req.Order.Text = command.CutWord(d.order.Text)
		named, err := h.library.Find(strings.Trim(name, "`"))
		if err != nil {
			return "", err
		}
		req = named.Apply(req)
	}
	switch {
	case d.subject.IsPull:
	case req.Kind == task.Review:
		return "", failure.New(failure.User, "Only a pull request can be reviewed.", "Ask on the pull request, or use `/agent ask <question>` here.")
	case req.Targets[0].Reuse:
		return "", failure.New(failure.User, "This library task works on a pull request.", "Give the command there.")
	}
	receipt, err := h.runner.Submit(ctx, req)
	return receipt.TaskID, err
}

// stop replies only when there was nothing to stop. A stopped task says so itself.
func (h *Handlers) stop(ctx context.Context, d *decision, which task.Selector) (taskID string, err error) {
	stopped, err := h.halt(ctx, d, which)
	if err == nil && len(stopped) == 0 {
		stopped, err = h.stoppedSince(ctx, which, d.arrived)
	}
	switch {
	case err != nil:
		return "", err
	case len(stopped) == 0:
		return "", h.reply(ctx, d, "There is no work here to stop.")
	}
	return stopped[0].ID, nil
}

// resolveClick completes a click's decision from the task behind the check,
// and returns the selector of that task.
func (h *Handlers) resolveClick(ctx context.Context, d *decision) (task.Selector, error) {
	tasks, err := h.runner.Tasks(ctx, d.clicked.task)
	if err != nil {
		return task.Selector{}, err
	}
	if len(tasks) == 0 {
		return task.Selector{}, failure.New(failure.User, "The task behind this check is no longer known.", "Give the command in a comment.")
	}
	t := tasks[0]
	which := task.Selector{Repo: d.repo.ID, ID: t.ID}
	for _, target := range t.Targets {
		if target.GitHub.ID == d.repo.ID {
			d.order.Place.Number = cmp.Or(target.Pull.Number, target.Issue)
		}
	}
	switch {
	case !d.clicked.rerun:
	case t.Status == task.Failed || t.Status == task.Stopped:
		d.action = Retry
	default:
		pull, err := h.github.Repo(d.repo).Pull(ctx, d.order.Place.Number)
		if err != nil {
			return which, err
		}
		d.subject = task.Subject{Number: pull.Number, IsPull: true, Title: pull.Title, Body: pull.Body, Author: pull.Author}
	}
	return which, nil
}
