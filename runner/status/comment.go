package status

import (
	"context"
	"errors"
	"fmt"

	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

const ended = "ended"

// phase names the turning point at which a task stands, or is "" in between.
func phase(t *task.Task) string {
	target := t.Primary()
	switch {
	case t.Status.Ended():
		return ended
	case t.Status == task.Waiting:
		return fmt.Sprint(t.Step, " ", target.Head, " ", target.Watch.Verdict.Outcome, " ", t.Note)
	case t.Status == task.Running && t.Step == task.StepAgent && (t.Heard > 1 || target.Repairs+target.Merges > 0):
		return fmt.Sprint("turn ", t.Heard, target.Repairs, target.Merges)
	}
	return ""
}

func (r *Reporter) comments(view report.View) []wish {
	var (
		t      = view.Task
		repo   = r.github.Repo(t.Primary().GitHub)
		body   = report.Comment(view)
		wishes []wish
	)
	for _, place := range t.Places() {
		slot := fmt.Sprintf("comment/%d/%d", place.Number, place.Thread)
		key := t.ID + "/" + slot
		wishes = append(wishes, wish{slot: slot, content: body, phase: phase(t), write: func(ctx context.Context, id int64) (int64, error) {
			if id != 0 {
				if err := repo.Edit(ctx, place, id, key, body); !errors.Is(err, rest.ErrNotFound) {
					return id, err
				}
			}
			return repo.Post(ctx, place, key, body, t.CreatedAt)
		}})
	}
	return wishes
}

// resets withdraws the labels and review requests that gave an ended task its
// orders, so that people can use them again.
func (r *Reporter) resets(t *task.Task) []wish {
	if !t.Status.Ended() && t.Step != task.StepMerge {
		return nil
	}
	repo := r.github.Repo(t.Primary().GitHub)
	var wishes []wish
	for i, order := range t.Orders {
		if order.Label == "" && order.Reviewer == (task.Reviewer{}) {
			continue
		}
		wishes = append(wishes, wish{slot: fmt.Sprint("reset/", i), write: func(ctx context.Context, _ int64) (int64, error) {
			if order.Label != "" {
				return 0, repo.RemoveLabel(ctx, order.Place.Number, order.Label)
			}
			return 0, repo.RemoveReviewer(ctx, order.Place.Number, order.Reviewer)
		}})
	}
	return wishes
}
