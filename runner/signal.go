package runner

import (
	"context"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Signal passes news about a repository to the tasks that it concerns.
func (r *Runner) Signal(ctx context.Context, s task.Signal) error {
	sel := task.Selector{Repo: s.Repo, Number: s.Number, Head: s.Head, Active: true}
	switch s.Kind {
	case task.IssueClosed:
		if err := r.noticeMerges(ctx, sel); err != nil {
			return err
		}
		_, err := r.Stop(ctx, sel, "The issue was closed.")
		return err
	case task.PullClosed:
		return r.closePull(ctx, s.Repo, s.Number, task.Closed)
	case task.PullMerged:
		if err := r.closePull(ctx, s.Repo, s.Number, task.Merged); err != nil {
			return err
		}
		return r.recallConflicted(ctx, s.Repo)
	case task.PullChanged:
		if err := r.recheckProof(ctx, s.Repo, s.Number); err != nil {
			return err
		}
		fallthrough
	default:
		_, err := r.each(ctx, sel, func(tx store.Tx, t *task.Task) error { return r.wake(ctx, tx, t) })
		return err
	}
}

// noticeMerges finishes the matching tasks that were only watching a pull
// request that has been merged. A merge closes its issue, and that event can
// come first.
func (r *Runner) noticeMerges(ctx context.Context, sel task.Selector) error {
	const patience = 10 * time.Second
	tasks, err := r.store.Tasks(ctx, sel, recentTasks)
	if err != nil {
		return err
	}
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, t := range tasks {
		target := t.Primary()
		if !t.Step.Watches() || !target.HasOpenPull() {
			continue
		}
		// If GitHub does not answer, the task is stopped like any other.
		if pull, err := r.github(target).Pull(asking, target.Pull.Number); err == nil && pull.Merged {
			if err := r.closePull(ctx, target.GitHub.ID, pull.Number, task.Merged); err != nil {
				return err
			}
		}
	}
	return nil
}

// Stop ends the matching tasks at once and kills their jails. Their saved work
// stays for a retry. The reason is a public sentence.
func (r *Runner) Stop(ctx context.Context, sel task.Selector, reason string) ([]*task.Task, error) {
	sel.Active = true
	return r.each(ctx, sel, func(tx store.Tx, t *task.Task) error { return r.end(ctx, tx, t, task.Stop(reason)) })
}

// end ends a task from outside. Saving it advances its version, which shuts
// out the worker even before the interruption reaches it.
func (r *Runner) end(ctx context.Context, tx store.Tx, t *task.Task, move task.Move) error {
	// Those who gave the latest orders are owed an answer too.
	joined, err := tx.Joined(ctx, t)
	if err != nil {
		return err
	}
	t.Orders = append(t.Orders, joined...)
	*t = *t.After(move, time.Now())
	if err := r.queue.Interrupt(ctx, tx.DB, taskKey+t.ID); err != nil {
		return err
	}
	return r.restart(ctx, tx, t)
}

// closePull records what became of a pull request in every task that had it,
// and ends and releases those that have no other.
func (r *Runner) closePull(ctx context.Context, repo int64, number int, state task.PullState) error {
	_, err := r.each(ctx, task.Selector{Repo: repo, Number: number}, func(tx store.Tx, t *task.Task) error {
		if !t.ClosePull(repo, number, state) {
			return r.restart(ctx, tx, t)
		}
		if err := r.release(ctx, tx, t); err != nil {
			return err
		}
		if !t.Status.Ended() {
			return r.end(ctx, tx, t, t.PullEnding())
		}
		if err := tx.Save(ctx, t); err != nil {
			return err
		}
		return r.announce(ctx, tx, t)
	})
	return err
}

// release frees what was kept for a retry or a follow-up.
func (r *Runner) release(ctx context.Context, tx store.Tx, t *task.Task) error {
	name := t.Workspace
	tx.DB.AfterCommit(func() { r.discard(name) })
	t.Forget()
	return tx.DeleteArtifacts(ctx, t.ID)
}

// discard deletes a workspace, if this node has it.
func (r *Runner) discard(name string) {
	if name == "" {
		return
	}
	if w, ok := r.opts.Workspaces.Find(name); ok {
		w.Discard()
	}
}

// each calls do for every matching task, in one transaction.
func (r *Runner) each(ctx context.Context, sel task.Selector, do func(store.Tx, *task.Task) error) (tasks []*task.Task, err error) {
	err = r.store.Write(ctx, func(tx store.Tx) (err error) {
		if tasks, err = tx.Tasks(ctx, sel, store.All); err != nil {
			return err
		}
		for _, t := range tasks {
			if err := do(tx, t); err != nil {
				return err
			}
		}
		return nil
	})
	return tasks, err
}
