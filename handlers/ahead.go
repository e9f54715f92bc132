package handlers

import (
	"context"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/handlers/event"
	"github.com/moltenhub-app/moltenhub/handlers/inbox"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// endAhead does only the part of a decision that ends work, while its delivery
// waits behind others. All that is said about it is said in its turn.
func (h *Handlers) endAhead(ctx context.Context, d event.Decision, guid string) error {
	if slices.Contains([]task.SignalKind{task.IssueClosed, task.PullClosed, task.PullMerged}, d.Signal.Kind) {
		return h.runner.Signal(ctx, d.Signal)
	}
	if d.Action != event.Stop {
		return nil
	}
	which := task.Selector{Repo: d.Repo.ID, Number: d.Subject.Number}
	if d.Clicked != nil {
		which = d.Clicked.Task
	} else if which.Number == 0 {
		return nil
	}
	if repeated, err := h.inbox.CarriedOut(ctx, d.Order.Key); err != nil || repeated && d.Clicked == nil {
		return err
	}
	if objection, err := h.authorise(ctx, d); err != nil || objection != "" {
		return err
	}
	if err := h.checkTeams(ctx, &d); err != nil {
		return err
	}
	// If its turn has come meanwhile, what runs now was ordered after it.
	if delivery, err := h.inbox.Find(ctx, guid); err != nil || delivery.State != inbox.Pending {
		return err
	}
	_, err := h.halt(ctx, &d, which)
	return err
}

// halt stops the matching tasks in the sender's name.
func (h *Handlers) halt(ctx context.Context, d *event.Decision, which task.Selector) ([]*task.Task, error) {
	which.Active = true
	return h.runner.Stop(ctx, which, "Stopped by "+d.Sender.Login+".")
}

// stoppedSince returns the matching tasks that a stop which arrived at the
// given time has already ended, ahead of its turn or before a crash.
func (h *Handlers) stoppedSince(ctx context.Context, which task.Selector, arrived time.Time) ([]*task.Task, error) {
	tasks, err := h.runner.Tasks(ctx, which)
	return slices.DeleteFunc(slices.Clone(tasks), func(t *task.Task) bool { return t.Status != task.Stopped || t.UpdatedAt.Before(arrived) }), err
}
