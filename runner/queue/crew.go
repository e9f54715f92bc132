package queue

import (
	"context"
	"errors"
	"time"

	"github.com/riverqueue/river"
	"github.com/rs/zerolog"
	"github.com/sourcegraph/conc"
	"github.com/sourcegraph/conc/panics"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/failure"
)

const (
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = time.Minute
	writePause   = 250 * time.Millisecond
)

// crew turns River's jobs into runs of the lanes' workers, for one Run.
type crew struct {
	queue    *Queue
	work     context.Context // parent of the workers' contexts; ends with the grace period
	draining func() bool
}

// take sees one job through. It reports no error, as retries are not River's.
func (c *crew) take(ctx context.Context, j *river.Job[job]) error {
	ctx = zerolog.Ctx(ctx).With().Str("key", j.Args.Key).Logger().WithContext(ctx)
	work, cancel := context.WithCancelCause(zerolog.Ctx(ctx).WithContext(c.work))
	defer cancel(nil)
	lease := &Lease{Key: j.Args.Key, db: c.queue.db, epoch: j.ID, cancel: cancel, draining: c.draining, released: make(chan struct{})}

	if c.queue.db.Shared() {
		var heart conc.WaitGroup
		defer heart.Wait()
		beating, stop := context.WithCancel(ctx)
		defer stop()
		heart.Go(func() { c.queue.heartbeat(beating, lease) })
	}
	if err := c.run(ctx, work, lease, Lane(j.Queue)); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("Left the work to another worker")
	}
	return nil
}

// run claims the key, calls the worker with the context work, and releases it.
func (c *crew) run(ctx, work context.Context, lease *Lease, lane Lane) error {
	drop, err := c.queue.hold(lease)
	if err != nil {
		return err
	}
	defer drop()

	var failures int
	err = c.insist(ctx, func(tx *database.Tx) (err error) {
		failures, err = claim(ctx, tx, lease)
		return err
	})
	if err != nil {
		return err
	}
	o := outcome{next: Next{At: time.Now()}, priority: resumed, failures: failures}
	if !c.draining() {
		next, err := c.call(work, lease, lane)
		o = judge(work, next, err, failures)
	}
	return c.insist(ctx, func(tx *database.Tx) error { return c.queue.release(ctx, tx, lease, o) })
}

func (c *crew) call(ctx context.Context, lease *Lease, lane Lane) (next Next, err error) {
	if caught := panics.Try(func() { next, err = c.queue.options.Lanes[lane].Work(ctx, lease) }); caught != nil {
		return Next{}, caught.AsError()
	}
	if err == nil && next.Lane != "" {
		err = c.queue.checkLane(next.Lane)
	}
	if err != nil {
		return Next{}, err
	}
	return next, nil
}

// judge decides what follows a run, from its result and how its context ended.
func judge(work context.Context, next Next, err error, failures int) outcome {
	now := time.Now()
	switch cause := context.Cause(work); {
	case errors.Is(cause, ErrShutdown), cause != nil && err != nil:
		return outcome{next: Next{At: now, Lane: next.Lane}, priority: resumed, failures: failures}
	case err != nil:
		pause := max(backoff(failures), failure.Of(err).RetryAfter)
		zerolog.Ctx(work).Error().Err(err).Stringer("retry_in", pause).Msg("The work failed and will run again")
		return outcome{next: Next{At: now.Add(pause)}, priority: normal, failures: failures + 1}
	}
	return outcome{next: next, priority: normal}
}

// backoff is the pause after a failed run that followed so many others.
func backoff(failures int) time.Duration {
	return min(firstBackoff<<min(failures, 16), maxBackoff)
}

// insist repeats a write through an outage, until the lease is lost or the
// grace period is over. A key that is left held is later taken over.
func (c *crew) insist(ctx context.Context, change func(*database.Tx) error) error {
	for attempt := 0; ; attempt++ {
		err := c.queue.db.Write(ctx, change)
		if err == nil || errors.Is(err, ErrLeaseLost) {
			return err
		}
		if attempt == 0 {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("Waiting for the database")
		}
		if !sleep(c.work, writePause) {
			return err
		}
	}
}
