package handlers

import (
	"context"
	"slices"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

// givenAgain tells a person who has done the same thing twice from a delivery
// that is replayed. Labels, review requests and clicks have no id, and within
// one second their payloads are alike, so the present state has to decide.
func (h *Handlers) givenAgain(ctx context.Context, d decision) (bool, error) {
	if d.clicked != nil {
		tasks, err := h.runner.Tasks(ctx, d.clicked.task)
		if err != nil || len(tasks) == 0 || d.action == Release {
			return false, err
		}
		if d.action == Stop {
			return !tasks[0].Status.Ended(), nil
		}
		return tasks[0].Status == task.Failed || tasks[0].Status == task.Stopped, nil
	}
	if d.order.Label == "" && d.order.Reviewer == (task.Reviewer{}) {
		return false, nil
	}
	// A task withdraws its label or request when it ends, or comes to the merge.
	tasks, err := h.runner.Tasks(ctx, task.Selector{Repo: d.repo.ID, Number: d.subject.Number, Kind: task.Kind(d.action), Active: true})
	if err != nil || slices.ContainsFunc(tasks, func(t *task.Task) bool { return t.Step != task.StepMerge }) {
		return false, err
	}
	if d.order.Label != "" {
		return h.github.Repo(d.repo).HasLabel(ctx, d.subject.Number, d.order.Label)
	}
	return h.github.Repo(d.repo).AwaitsReview(ctx, d.subject.Number, d.order.Reviewer)
}
