package handlers

import (
	"context"
	"slices"

	"github.com/moltenhub-app/moltenhub/handlers/event"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// givenAgain tells a person who has done the same thing twice from a delivery
// that is replayed. Labels, review requests and clicks have no id, and within
// one second their payloads are alike, so the present state has to decide.
func (h *Handlers) givenAgain(ctx context.Context, d event.Decision) (bool, error) {
	if d.Clicked != nil {
		tasks, err := h.runner.Tasks(ctx, d.Clicked.Task)
		if err != nil || len(tasks) == 0 || d.Action == event.Release {
			return false, err
		}
		if d.Action == event.Stop {
			return !tasks[0].Status.Ended(), nil
		}
		return tasks[0].Status == task.Failed || tasks[0].Status == task.Stopped, nil
	}
	if d.Order.Label == "" && d.Order.Reviewer == (task.Reviewer{}) {
		return false, nil
	}
	// A task withdraws its label or request when it ends, or comes to the merge.
	tasks, err := h.runner.Tasks(ctx, task.Selector{Repo: d.Repo.ID, Number: d.Subject.Number, Kind: task.Kind(d.Action), Active: true})
	if err != nil || slices.ContainsFunc(tasks, func(t *task.Task) bool { return t.Step != task.StepMerge }) {
		return false, err
	}
	if d.Order.Label != "" {
		return h.github.Repo(d.Repo).HasLabel(ctx, d.Subject.Number, d.Order.Label)
	}
	return h.github.Repo(d.Repo).AwaitsReview(ctx, d.Subject.Number, d.Order.Reviewer)
}
