package desk

import (
	"context"
	"time"

	"github.com/rs/xid"

	"github.com/moltenhub-app/moltenhub/runner/status"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Signal passes news about a repository to the tasks that it concerns.
func (d *Desk) Signal(ctx context.Context, s task.Signal) error {
	sel := task.Selector{Repo: s.Repo, Number: s.Number, Head: s.Head, Active: true}
	switch s.Kind {
	case task.IssueClosed:
		if err := d.noticeMerges(ctx, sel); err != nil {
			return err
		}
		_, err := d.Stop(ctx, sel, "The issue was closed.")
		return err
	case task.PullClosed:
		return d.closePull(ctx, s.Repo, s.Number, task.Closed)
	case task.PullMerged:
		if err := d.closePull(ctx, s.Repo, s.Number, task.Merged); err != nil {
			return err
		}
		return d.recallConflicted(ctx, s.Repo)
	case task.CheckStarted:
		// Jobs start in droves, and one look serves them all.
		const drove = 2 * time.Second
		_, err := d.each(ctx, sel, func(tx store.Tx, t *task.Task) error {
			return d.queue.WakeAt(ctx, tx.DB, LaneOf(t.Step), TaskKey+t.ID, time.Now().Add(drove))
		})
		return err
	case task.PullChanged:
		if err := d.recheckProof(ctx, s.Repo, s.Number); err != nil {
			return err
		}
		fallthrough
	default:
		_, err := d.each(ctx, sel, func(tx store.Tx, t *task.Task) error { return d.wake(ctx, tx, t) })
		return err
	}
}

// noticeMerges finishes the matching tasks that were only watching a pull
// request that has been merged. A merge closes its issue, and that event can
// come first.
func (d *Desk) noticeMerges(ctx context.Context, sel task.Selector) error {
	const patience = 10 * time.Second
	tasks, err := d.store.Tasks(ctx, sel, Recent)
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
		if pull, err := d.host.GitHub.Repo(target.GitHub).Pull(asking, target.Pull.Number); err == nil && pull.Merged {
			if err := d.closePull(ctx, target.GitHub.ID, pull.Number, task.Merged); err != nil {
				return err
			}
		}
	}
	return nil
}

// Stop ends the matching tasks at once and kills their jails. Their saved work
// stays for a retry. The reason is a public sentence.
func (d *Desk) Stop(ctx context.Context, sel task.Selector, reason string) ([]*task.Task, error) {
	sel.Active = true
	return d.each(ctx, sel, func(tx store.Tx, t *task.Task) error { return d.end(ctx, tx, t, task.Stop(reason)) })
}

// end ends a task from outside. Saving it advances its version, which shuts
// out the worker even before the interruption reaches it.
func (d *Desk) end(ctx context.Context, tx store.Tx, t *task.Task, move task.Move) error {
	// Those who gave the latest orders are owed an answer too.
	joined, err := tx.Joined(ctx, t)
	if err != nil {
		return err
	}
	t.Orders = append(t.Orders, joined...)
	*t = *t.After(move, time.Now())
	if err := d.queue.Interrupt(ctx, tx.DB, TaskKey+t.ID); err != nil {
		return err
	}
	return d.restart(ctx, tx, t)
}

// closePull records what became of a pull request in every task that had it,
// and ends and releases those that have no other.
func (d *Desk) closePull(ctx context.Context, repo int64, number int, state task.PullState) error {
	_, err := d.each(ctx, task.Selector{Repo: repo, Number: number}, func(tx store.Tx, t *task.Task) error {
		if !t.ClosePull(repo, number, state) {
			return d.restart(ctx, tx, t)
		}
		if err := d.release(ctx, tx, t); err != nil {
			return err
		}
		if !t.Status.Ended() {
			return d.end(ctx, tx, t, t.PullEnding())
		}
		if err := tx.Save(ctx, t); err != nil {
			return err
		}
		return d.Announce(ctx, tx, t)
	})
	return err
}

// release frees what was kept for a retry or a follow-up.
func (d *Desk) release(ctx context.Context, tx store.Tx, t *task.Task) error {
	name := t.Workspace
	tx.DB.AfterCommit(func() { d.host.Discard(name) })
	t.Forget()
	return tx.DeleteArtifacts(ctx, t.ID)
}

// each calls do for every matching task, in one transaction.
func (d *Desk) each(ctx context.Context, sel task.Selector, do func(store.Tx, *task.Task) error) (tasks []*task.Task, err error) {
	err = d.store.Write(ctx, func(tx store.Tx) (err error) {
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

// recheckProof has a pull request's description say so if its proof is no
// longer about the newest commit, even though the task that made it has ended.
func (d *Desk) recheckProof(ctx context.Context, repo int64, number int) error {
	t, err := lastProver(ctx, d.store.Reader, repo, number)
	if err != nil || t == nil {
		return err
	}
	return d.store.Write(ctx, func(tx store.Tx) error {
		if err := tx.PutPost(ctx, t.ID, store.Post{Slot: status.PullCue, Digest: xid.New().String(), At: t.UpdatedAt}); err != nil {
			return err
		}
		return d.Announce(ctx, tx, t)
	})
}

// Evict stops a repository's tasks and deletes this node's copies of it:
// workspaces, mirror and caches. The reason is a public sentence.
func (d *Desk) Evict(ctx context.Context, repo int64, reason string) error {
	tasks, err := d.store.Tasks(ctx, task.Selector{Repo: repo}, store.All)
	if err != nil {
		return err
	}
	// Most repositories of a large installation were never touched.
	if len(tasks) == 0 && !d.host.HasMirror(repo) {
		return nil
	}
	if _, err := d.Stop(ctx, task.Selector{Repo: repo}, reason); err != nil {
		return err
	}
	return d.host.DeleteCopies(ctx, repo)
}
