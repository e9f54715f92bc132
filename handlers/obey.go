package handlers

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/handlers/command"
	"github.com/moltenhub-app/moltenhub/handlers/event"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// obey does what an authorised order says, and returns the task that it went
// to, if any. A user failure is a refusal.
func (h *Handlers) obey(ctx context.Context, d *event.Decision, arrived time.Time) (taskID string, err error) {
	which := task.Selector{Repo: d.Repo.ID, Number: d.Subject.Number}
	if d.Clicked != nil {
		if which, err = h.resolveClick(ctx, d); err != nil {
			return "", err
		}
	} else if which.Number == 0 {
		return "", failure.New(failure.User, "The delivery names no issue or pull request.", "Check what sends it.")
	}
	if err := h.checkTeams(ctx, d); err != nil {
		return "", err
	}
	if usage, lacks := (command.Command{Verb: command.Verb(d.Action), Text: d.Order.Text}).Lacks(); lacks {
		return "", failure.New(failure.User, "This command is incomplete.", "Write "+markdown.Code(usage)+".")
	}

	switch d.Action {
	case event.Help:
		return "", h.reply(ctx, d, command.HelpText())
	case event.Status:
		tasks, err := h.runner.Tasks(ctx, which)
		if err != nil {
			return "", err
		}
		return "", h.reply(ctx, d, report.Status(tasks))
	case event.Stop:
		return h.stop(ctx, d, which, arrived)
	case event.Release:
		receipt, err := h.runner.Release(ctx, which, d.Order)
		return receipt.TaskID, err
	case event.Retry:
		receipt, err := h.runner.Retry(ctx, which, d.Order)
		return receipt.TaskID, err
	default:
		return h.submit(ctx, d)
	}
}

func (h *Handlers) submit(ctx context.Context, d *event.Decision) (taskID string, err error) {
	req := task.Request{
		Kind: task.Kind(d.Action), Source: task.FromGitHub, Order: d.Order, Subject: d.Subject,
		Targets: []task.Location{{GitHub: d.Repo}}, Level: d.Level,
	}
	if d.Action == event.Task {
		var name string
		name, req.Order.Text = command.CutWord(d.Order.Text)
		named, err := h.library.Find(strings.Trim(name, "`"))
		if err != nil {
			return "", err
		}
		req = named.Apply(req)
	}
	switch {
	case d.Subject.IsPull:
	case req.Kind == task.Review:
		return "", failure.New(failure.User, "Only a pull request can be reviewed.", "Ask on the pull request, or use `/agent ask <question>` here.")
	case req.Targets[0].Reuse:
		return "", failure.New(failure.User, "This library task works on a pull request.", "Give the command there.")
	}
	receipt, err := h.runner.Submit(ctx, req)
	return receipt.TaskID, err
}

// stop replies only when there was nothing to stop. A stopped task says so itself.
func (h *Handlers) stop(ctx context.Context, d *event.Decision, which task.Selector, arrived time.Time) (taskID string, err error) {
	stopped, err := h.halt(ctx, d, which)
	if err == nil && len(stopped) == 0 {
		stopped, err = h.stoppedSince(ctx, which, arrived)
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
func (h *Handlers) resolveClick(ctx context.Context, d *event.Decision) (task.Selector, error) {
	tasks, err := h.runner.Tasks(ctx, d.Clicked.Task)
	if err != nil {
		return task.Selector{}, err
	}
	if len(tasks) == 0 {
		return task.Selector{}, failure.New(failure.User, "The task behind this check is no longer known.", "Give the command in a comment.")
	}
	t := tasks[0]
	which := task.Selector{Repo: d.Repo.ID, ID: t.ID}
	for _, target := range t.Targets {
		if target.GitHub.ID == d.Repo.ID {
			d.Order.Place.Number = cmp.Or(target.Pull.Number, target.Issue)
		}
	}
	switch {
	case !d.Clicked.Rerun:
	case t.Status == task.Failed || t.Status == task.Stopped:
		d.Action = event.Retry
	default:
		pull, err := h.github.Repo(d.Repo).Pull(ctx, d.Order.Place.Number)
		if err != nil {
			return which, err
		}
		d.Subject = task.Subject{Number: pull.Number, IsPull: true, Title: pull.Title, Body: pull.Body, Author: pull.Author}
	}
	return which, nil
}
