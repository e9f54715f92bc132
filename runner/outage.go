package runner

import (
	"context"
	"errors"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/desk"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github/transport"
	"github.com/moltenhub-app/moltenhub/runner/queue"
	"github.com/moltenhub-app/moltenhub/runner/status"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

const (
	// outagePause is the wait between two tries at a database that is away.
	outagePause = 500 * time.Millisecond
	// maxOutages ends the repeats of a step whose error only looks like an outage.
	maxOutages = 5
	// maxRemakes ends the repeats of a step whose commit is gone for good.
	maxRemakes = 4
	// landingTime is how long a write that is on its way to GitHub is given to arrive.
	landingTime = 2 * time.Second
)

// insist is the store's Write, repeated through an outage. A worker that gave
// up instead would hand its task to any node, and lose the checkout and
// whatever the agent has been paid for.
func (r *Runner) insist(ctx context.Context, change func(store.Tx) error) error {
	for {
		err := r.store.Write(ctx, change)
		if !database.Unavailable(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(outagePause):
		}
	}
}

// recovers reports whether err came from a database outage that is now over, so
// that the step can be repeated on this node.
func (r *run) recovers(ctx context.Context, err error) bool {
	if !database.Unavailable(err) || r.outages == maxOutages {
		return false
	}
	r.outages++
	return r.insist(ctx, func(tx store.Tx) error { return r.lease.Fence(ctx, tx.DB) }) == nil
}

// diagnose classifies the failure of a step. A server waits for room on its
// disks, as ending tasks make some, and repeats a step whose objects went with a
// corrupt mirror. Someone at a terminal is told at once.
func (r *run) diagnose(err error) *failure.Error {
	switch {
	case r.task.Source == task.FromCLI:
	case r.opts.Workspaces.OutOfRoom(err):
		return failure.Wrap(err, failure.Transient, "The server's disk is too full.", "Ask the operator to free some space, then retry.")
	case database.Unavailable(err):
		// A full database may take the small write by which an outage seems to be over.
		return failure.Wrap(err, failure.Transient, "The server's database is away or full.", "Ask the operator to check it, then retry.")
	case failure.Is(err, failure.Infrastructure) && mirror.Damaged(err):
		return failure.Wrap(err, failure.Transient, "The server's copy of the repository was damaged.", "Ask the operator to check the server's disk, then retry.")
	case errors.Is(err, mirror.ErrNoCommit) && r.task.Setbacks < maxRemakes:
		// An unpushed commit goes with a mirror that is rebuilt. The step makes it again.
		return failure.Wrap(err, failure.Transient, "A commit is missing from the server's copy of the repository.", "Use `/agent retry`.")
	}
	return failure.Of(err)
}

// report is the worker that brings GitHub's view of a task up to date.
func (r *Runner) report(ctx context.Context, lease *queue.Lease) (queue.Next, error) {
	id := lease.Key[len(desk.ReportKey):]
	again, err := r.reporter.Report(transport.Fenced(ctx, lease.Check), id, lease)
	if err == nil {
		return queue.Next{At: again}, nil
	}
	// A write of this worker may have landed after those of its successor.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), keepTime)
	defer cancel()
	if errors.Is(lease.Check(ctx), queue.ErrLeaseLost) {
		err = errors.Join(err, r.insist(ctx, func(tx store.Tx) error {
			if err := status.Doubt(ctx, tx, id); err != nil {
				return err
			}
			return r.AnnounceAt(ctx, tx, id, time.Now().Add(landingTime))
		}))
	}
	return queue.Next{}, err
}
