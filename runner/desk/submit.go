package desk

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rs/xid"

	"github.com/moltenhub-app/moltenhub/runner/attachment"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Submit makes a task for a request. A change that is asked for while another
// is at work on the same issue or pull request joins that one. An order whose
// key has been seen gets its first receipt again.
func (d *Desk) Submit(ctx context.Context, req task.Request) (task.Receipt, error) {
	if err := attachment.Check(req.Images); err != nil {
		return task.Receipt{}, err
	}
	req.Order.Images = len(req.Images)
	return d.once(ctx, req.Order, tracked(ctx, req, func(tx store.Tx) (task.Receipt, error) {
		t := task.New(xid.New().String(), req, time.Now())
		if t.Kind == task.Change {
			rival, err := link(ctx, tx, t)
			if err != nil {
				return task.Receipt{}, err
			}
			if rival != nil && len(rival.Targets) > 1 {
				return task.Receipt{}, failure.New(failure.User, "This pull request is part of a task over several repositories, which is still at work.",
					"Wait for it, or use `/agent stop` first.")
			}
			if rival != nil {
				if err := tx.PutImages(ctx, rival.ID, req.Order, req.Images); err != nil {
					return task.Receipt{}, err
				}
				return d.join(ctx, tx, rival, req.Order)
			}
		}
		if err := d.restart(ctx, tx, t); err != nil {
			return task.Receipt{}, err
		}
		if err := tx.PutImages(ctx, t.ID, req.Order, req.Images); err != nil {
			return task.Receipt{}, err
		}
		return task.Receipt{TaskID: t.ID}, tx.AddOrder(ctx, t.ID, req.Order)
	}))
}

func (d *Desk) join(ctx context.Context, tx store.Tx, t *task.Task, order task.Order) (task.Receipt, error) {
	if err := tx.AddOrder(ctx, t.ID, order); err != nil {
		return task.Receipt{}, err
	}
	return task.Receipt{TaskID: t.ID, Joined: true}, d.wake(ctx, tx, t)
}

// Retry takes up a matching task where it failed or was stopped.
func (d *Desk) Retry(ctx context.Context, sel task.Selector, order task.Order) (task.Receipt, error) {
	return d.once(ctx, order, func(tx store.Tx) (task.Receipt, error) {
		recent, err := tx.Tasks(ctx, sel, Recent)
		if err != nil {
			return task.Receipt{}, err
		}
		if len(recent) == 0 {
			return task.Receipt{}, failure.New(failure.User, "There is no task here to retry.", "Give an instruction with `/agent`.")
		}
		t := unfinished(recent)
		if err := t.Retry(time.Now()); err != nil {
			return task.Receipt{}, err
		}
		if t.Kind == task.Change {
			rival, err := rivalOf(ctx, tx, t.Primary())
			if err != nil {
				return task.Receipt{}, err
			}
			if rival != nil {
				return task.Receipt{}, failure.New(failure.User, "Another task is changing this.", "Wait for it, or use `/agent stop` first.")
			}
		}
		if err := d.restart(ctx, tx, t); err != nil {
			return task.Receipt{}, err
		}
		return task.Receipt{TaskID: t.ID}, tx.AddRetry(ctx, t.ID, order.Key)
	})
}

// unfinished returns the newest task that failed or was stopped and has no
// successor of its kind, or else the newest of all. Asking why a change failed
// thus leaves it open to a retry.
func unfinished(newestFirst []*task.Task) *task.Task {
	superseded := map[task.Kind]bool{}
	for _, t := range newestFirst {
		if !superseded[t.Kind] && (t.Status == task.Failed || t.Status == task.Stopped) {
			return t
		}
		superseded[t.Kind] = true
	}
	return newestFirst[0]
}

// once carries out an order in a transaction, unless it has been carried out before.
func (d *Desk) once(ctx context.Context, order task.Order, do func(store.Tx) (task.Receipt, error)) (receipt task.Receipt, err error) {
	err = d.store.Write(ctx, func(tx store.Tx) (err error) {
		if receipt, err = tx.Receipt(ctx, order.Key); errors.Is(err, store.ErrNotFound) {
			receipt, err = do(tx)
		}
		return err
	})
	return receipt, err
}

// link tells a new change task the other half of its subject: the open pull
// request of its issue, or the issue of its pull request. It returns the task
// that is already changing either.
func link(ctx context.Context, tx store.Tx, t *task.Task) (rival *task.Task, err error) {
	earlier, err := Earlier(ctx, tx.Reader, t)
	if err != nil {
		return nil, err
	}
	target := t.Primary()
	for _, other := range earlier {
		if was := other.Primary(); other.Kind == task.Change && was.GitHub.ID == target.GitHub.ID && was.Pull.Own && was.Pull.State != task.Merged {
			target.Issue, target.Pull = was.Issue, was.Pull
			target.Pull.State = task.Open // a closed one may have been reopened, which preparing finds out
			break
		}
	}
	return rivalOf(ctx, tx, target)
}

func rivalOf(ctx context.Context, tx store.Tx, target *task.Target) (*task.Task, error) {
	for _, number := range []int{target.Issue, target.Pull.Number} {
		if number == 0 {
			continue
		}
		active, err := tx.Tasks(ctx, task.Selector{Repo: target.GitHub.ID, Number: number, Kind: task.Change, Active: true}, 1)
		if err != nil {
			return nil, err
		}
		if len(active) > 0 {
			return active[0], nil
		}
	}
	return nil, nil
}

// Recent bounds how far back an issue's history is read.
const Recent = 20

// Earlier returns the other recent tasks on t's subject, newest first.
func Earlier(ctx context.Context, from store.Reader, t *task.Task) ([]*task.Task, error) {
	if t.Subject.Number == 0 {
		return nil, nil
	}
	tasks, err := from.Tasks(ctx, task.Selector{Repo: t.Primary().GitHub.ID, Number: t.Subject.Number}, Recent)
	return slices.DeleteFunc(tasks, func(other *task.Task) bool { return other.ID == t.ID }), err
}

// Release lets CI run on a held commit of the matching task. The order's text is
// the commit that its giver has read, or the start of it; no other is released.
func (d *Desk) Release(ctx context.Context, sel task.Selector, order task.Order) (task.Receipt, error) {
	sel.Kind, sel.Active = task.Change, true
	return d.once(ctx, order, func(tx store.Tx) (task.Receipt, error) {
		tasks, err := tx.Tasks(ctx, sel, 1)
		if err != nil {
			return task.Receipt{}, err
		}
		for _, t := range tasks {
			for _, target := range t.Targets {
				if target.GitHub.ID != sel.Repo || !target.Held() {
					continue
				}
				if t.Step != task.StepChecks {
					return task.Receipt{}, failure.New(failure.User, "The agent is at work again, so nothing was released.", "Wait until the task asks for a release.")
				}
				if order.Text == "" || !strings.HasPrefix(target.Head, strings.ToLower(order.Text)) {
					return task.Receipt{}, failure.New(failure.User, "That does not name the commit that is held now, so nothing was released.",
						"Read the diff as it stands, then comment "+report.ReleaseCommand(target.Head)+".")
				}
				target.Hold.ReleasedBy = order.Requester
				if err := d.restart(ctx, tx, t); err != nil {
					return task.Receipt{}, err
				}
				return task.Receipt{TaskID: t.ID}, tx.AddRetry(ctx, t.ID, order.Key)
			}
		}
		return task.Receipt{}, failure.New(failure.User, "No task here is waiting for a release.", "If the task has ended, use `/agent retry` first.")
	})
}
