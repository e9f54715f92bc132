package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/runner/brief"
	"github.com/moltenhub-app/moltenhub/runner/desk"
	"github.com/moltenhub-app/moltenhub/runner/github/transport"
	"github.com/moltenhub-app/moltenhub/runner/queue"
	"github.com/moltenhub-app/moltenhub/runner/site"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// run is one worker's hold on one task. Steps change the task in memory and
// stage their other writes; commit stores both in one transaction.
type run struct {
	*Runner
	lease  *queue.Lease
	task   *task.Task
	sites  site.Builder
	reader brief.Reader
	staged []func(store.Tx) error
	// outages counts the steps that were repeated because the database was away.
	outages int
	// mishaps counts those that were repeated because they failed on this machine.
	mishaps int

	background conc.WaitGroup
	errands    map[route]errand
	// firstPull is the route of the push just made, if it has never had a pull request.
	firstPull route
	// handover is when the task was queued for this run.
	handover task.Handover
}

func (r *Runner) begin(t *task.Task, lease *queue.Lease) *run {
	return &run{Runner: r, lease: lease, task: t, handover: t.Handover(), sites: r.host.For(t), reader: brief.Reader{GitHub: r.opts.GitHub, Task: t}}
}

func (r *Runner) worker(lane queue.Lane) queue.Worker {
	return func(ctx context.Context, lease *queue.Lease) (queue.Next, error) {
		id := lease.Key[len(desk.TaskKey):]
		ctx = zerolog.Ctx(ctx).With().Str("task", id).Logger().WithContext(transport.Fenced(ctx, lease.Check))
		t, err := r.store.Task(ctx, id)
		if err == nil {
			var next queue.Next
			if next, err = r.begin(t, lease).advance(ctx, lane); err == nil {
				return next, nil
			}
		}
		if errors.Is(err, store.ErrNotFound) && t == nil {
			return queue.Next{}, nil
		}
		// The change may be the worker's own, if the answer to a commit was lost.
		if errors.Is(err, store.ErrStale) {
			return queue.Next{At: time.Now()}, nil
		}
		return queue.Next{}, err
	}
}

// advance runs steps until the task waits, ends, or belongs in another lane.
func (r *run) advance(ctx context.Context, lane queue.Lane) (queue.Next, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer r.background.Wait()
	defer cancel()
	for !r.task.Status.Ended() {
		step := r.task.Step
		if desk.LaneOf(step) != lane || step == task.StepAgent && r.lease.Draining() {
			return queue.Next{At: time.Now(), Lane: desk.LaneOf(step)}, nil
		}
		until, err := r.awaitOperator(ctx)
		if r.recovers(ctx, err) {
			continue
		}
		if err == nil && until.IsZero() {
			until, err = r.take(ctx)
		}
		if err != nil || !until.IsZero() {
			return queue.Next{At: until}, err
		}
	}
	r.logEnd(ctx)
	return queue.Next{}, nil
}

// take takes the task's step and commits what follows from it, unless the step
// is to be repeated. If the task then waits, it returns until when.
func (r *run) take(ctx context.Context) (until time.Time, err error) {
	if r.task.Status == task.Queued || r.task.Status == task.Waiting && !r.task.Step.Watches() {
		if err := r.commit(ctx, task.Begin()); err != nil {
			return time.Time{}, err
		}
	}
	move, err := r.step(ctx)
	switch cause := context.Cause(ctx); {
	case err == nil && errors.Is(cause, queue.ErrShutdown):
		// A step that ended just as the grace period did may have been paid for.
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), keepTime)
		defer cancel()
		return time.Time{}, errors.Join(cause, r.commit(last, move))
	case cause != nil:
		return time.Time{}, cause
	case errors.Is(err, store.ErrStale), errors.Is(err, queue.ErrLeaseLost):
		return time.Time{}, err
	case r.outwaits(err), r.recovers(ctx, err), r.triesAgain(ctx, err):
		return time.Time{}, nil
	case err != nil:
		move = r.setback(ctx, err)
	}
	if err := r.commit(ctx, move); err != nil || r.task.Status != task.Waiting {
		return time.Time{}, err
	}
	return move.Until(), nil
}

func (r *run) step(ctx context.Context) (task.Move, error) {
	switch r.task.Step {
	case task.StepPrepare:
		if err := r.admit(ctx); err != nil {
			return task.Move{}, err
		}
		return r.prepare(ctx)
	case task.StepFollowUp:
		return r.followUp(ctx)
	case task.StepAgent:
		return r.takeTurn(ctx)
	case task.StepSave:
		return r.save(ctx)
	case task.StepGuard:
		return r.guard(ctx)
	case task.StepVerify:
		return r.verify(ctx)
	case task.StepPublish:
		return r.publish(ctx)
	case task.StepChecks:
		return r.watchOnceReleased(ctx)
	case task.StepRepair:
		return r.repair(ctx)
	case task.StepReview:
		return r.setPass(ctx)
	case task.StepAssess:
		return r.assess(ctx)
	case task.StepPost:
		return r.postReview(ctx)
	case task.StepMerge:
		return r.merge(ctx)
	}
	return task.Move{}, fmt.Errorf("unknown step %q", r.task.Step)
}

func (r *run) setback(ctx context.Context, err error) task.Move {
	f := *r.diagnose(err)
	f.Cause = r.opts.Secrets.Redact(f.Cause)
	zerolog.Ctx(ctx).Warn().Str("step", string(r.task.Step)).Str("kind", string(f.Kind)).
		Str("error", r.opts.Secrets.Redact(err.Error())).Msg("step failed")
	return r.task.Setback(&f, time.Now())
}

// commit makes a move and stores the task with all that was staged. Orders
// that have joined are read in the same transaction, so none can slip in
// between the last look at them and publishing or finishing.
func (r *run) commit(ctx context.Context, move task.Move) error {
	var after *task.Task
	err := r.insist(ctx, func(tx store.Tx) error {
		if err := r.lease.Fence(ctx, tx.DB); err != nil {
			return err
		}
		for _, write := range r.staged {
			if err := write(tx); err != nil {
				return err
			}
		}
		before := *r.task
		joined, err := tx.Joined(ctx, &before)
		if err != nil {
			return err
		}
		before.Orders = slices.Concat(before.Orders, joined)
		after = before.After(move, time.Now())
		if err := tx.Save(ctx, after); err != nil {
			return err
		}
		// While a task is at work, the reporter keeps its own pace.
		if before.Status == task.Waiting || after.Status == task.Waiting || after.Status.Ended() || len(joined) > 0 {
			return r.Announce(ctx, tx, after)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if after.Step != r.task.Step {
		zerolog.Ctx(ctx).Debug().Str("step", string(after.Step)).Msg("next step")
	}
	if r.task.Workspace != after.Workspace {
		r.host.Discard(r.task.Workspace)
	}
	*r.task, r.staged = *after, nil
	return nil
}

// checkpoint stores the progress within a step.
func (r *run) checkpoint(ctx context.Context) error { return r.commit(ctx, task.Begin()) }

// stage adds a write to the next commit.
func (r *run) stage(write func(store.Tx) error) { r.staged = append(r.staged, write) }

// put stages an artifact.
func (r *run) put(ctx context.Context, name store.Artifact, data []byte) {
	ctx = context.WithoutCancel(ctx) // the commit has a context of its own
	r.stage(func(tx store.Tx) error { return tx.PutArtifact(ctx, r.task.ID, name, data) })
}

func (r *run) logEnd(ctx context.Context) {
	event := zerolog.Ctx(ctx).Info().Str("status", string(r.task.Status))
	if w, ok := r.sites.Workspace(); ok {
		event.Str("workspace", w.Dir())
	}
	event.Msg("task ended")
}
