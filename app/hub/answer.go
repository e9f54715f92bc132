package hub

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/moltenhub-app/moltenhub/app/hub/client"
	"github.com/moltenhub-app/moltenhub/app/hub/protocol"
	"github.com/moltenhub-app/moltenhub/app/taskfile"
	"github.com/moltenhub-app/moltenhub/runner/clock"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

const (
	// Every write wakes every follower, so they take turns: after a look, each
	// rests for lookCost times their number, up to longestRest.
	lookCost    = 10 * time.Millisecond
	longestRest = 500 * time.Millisecond
	updateEvery = 2 * time.Second
	// patience is how long GitHub may be out of reach before a request is refused.
	patience = 15 * time.Minute

	cancelled = "Its sender cancelled it."
)

// seeThrough takes a request from wherever it stands to its end. It gives up
// only when ctx ends or the hub rejects the token.
func (d *Door) seeThrough(ctx context.Context, r request) error {
	for pauses := client.Backoff(); ; {
		err := d.answer(ctx, r)
		if err == nil || errors.Is(err, client.ErrRejected) || ctx.Err() != nil {
			return err
		}
		pause := max(pauses.NextBackOff(), failure.Of(err).RetryAfter)
		r.log(ctx).Warn().Err(err).Stringer("retry_in", pause).Msg("could not answer a request from the hub")
		if err := clock.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (d *Door) answer(ctx context.Context, r request) error {
	now, err := d.requests.standing(ctx, r.key)
	if err != nil {
		return err
	}
	if now.result == nil {
		outcome, err := d.carryOut(ctx, r)
		if err != nil {
			return err
		}
		if now.result, err = r.Result(d.public(outcome)); err != nil {
			return err
		}
		if err := d.requests.conclude(ctx, r.key, now.result); err != nil {
			return err
		}
	}
	switch err := d.opts.Client.Reply(ctx, r.Ticket, r.messageID("result"), now.result); {
	case err == nil:
		r.log(ctx).Info().Msg("sent a result to the hub")
	case client.Final(err) && !errors.Is(err, client.ErrRejected):
		r.log(ctx).Error().Err(err).Msg("the hub will not deliver a result")
	default:
		return err
	}
	return d.requests.close(ctx, r.key)
}

// carryOut gives a request its task, unless it has one, and waits for the end.
func (d *Door) carryOut(ctx context.Context, r request) (protocol.Outcome, error) {
	receipt, err := d.opts.Store.Receipt(ctx, r.key)
	if errors.Is(err, store.ErrNotFound) {
		receipt, err = d.admit(ctx, r)
	}
	if no, ok := errors.AsType[refusal](err); ok {
		return no.Outcome, nil
	} else if err != nil {
		return protocol.Outcome{}, err
	}
	t, err := d.follow(ctx, r, receipt.TaskID)
	if err != nil {
		return protocol.Outcome{}, err
	}
	d.opts.Client.Activity(ctx, fmt.Sprintf("Ended a %s task", t.Kind), "completed")
	return d.outcome(t), nil
}

// refusal is the outcome of a request that gets no task.
type refusal struct{ protocol.Outcome }

func (r refusal) Error() string { return r.Message }

// admit submits a request, or returns a refusal.
func (d *Door) admit(ctx context.Context, r request) (none task.Receipt, err error) {
	select {
	case d.turnstile <- struct{}{}:
		defer func() { <-d.turnstile }()
	case <-ctx.Done():
		return none, ctx.Err()
	}
	now, err := d.requests.standing(ctx, r.key)
	if err != nil {
		return none, err
	} else if now.cancelled {
		return none, refusal{protocol.Outcome{Status: protocol.Stopped, Message: cancelled, ExitCode: d.opts.ExitCode(&task.Task{Status: task.Stopped})}}
	}
	req, err := d.resolve(ctx, r)
	if err != nil {
		return none, err
	}
	// This is not Request.Unique, which looks for a task from any door, at work or
	// lately done. A sender is turned away only for a request that will be answered.
	fingerprint := req.Fingerprint()
	if first, found, err := d.requests.original(ctx, fingerprint); err != nil {
		return none, err
	} else if found {
		no := d.invalid(errors.New("the same work is already under way"))
		if no.Status = protocol.Duplicate; first.Sender == r.Sender {
			no.DuplicateOf = first.RequestID
		}
		return none, no
	}
	receipt, err := d.opts.Runner.Submit(ctx, req)
	if failure.Is(err, failure.User) {
		return none, d.refuse(err)
	} else if err != nil {
		return none, err
	}
	return receipt, d.requests.submitted(ctx, r.key, fingerprint)
}

func (d *Door) resolve(ctx context.Context, r request) (none task.Request, err error) {
	config, err := d.requests.config(ctx, r.key)
	if err != nil {
		return none, err
	}
	file, err := protocol.TaskFile(r.Skill, config)
	if err != nil {
		return none, d.invalid(err)
	}
	req, err := d.opts.Resolve(ctx, file, taskfile.Caller{Source: task.FromHub, Key: r.key})
	if err == nil || ctx.Err() != nil || failure.Is(err, failure.Transient) && time.Since(r.received) < patience {
		return req, err
	}
	r.log(ctx).Warn().Err(err).Msg("refused a request from the hub")
	return none, d.refuse(err)
}

// follow reports a task's progress until it has ended, and stops it if its
// request is cancelled.
func (d *Door) follow(ctx context.Context, r request, id string) (last *task.Task, err error) {
	var (
		told   protocol.Progress
		toldAt time.Time
	)
	d.followers.Add(1)
	defer d.followers.Add(-1)
	const noEvents = math.MaxInt64
	err = d.opts.Runner.Follow(ctx, id, noEvents, func(t *task.Task, _ []store.Event) error {
		if last = t; t.Status.Ended() {
			return nil
		}
		now, err := d.requests.standing(ctx, r.key)
		if err != nil {
			return err
		}
		if now.cancelled {
			_, err := d.opts.Runner.Stop(ctx, task.Selector{ID: id}, cancelled)
			return err
		}
		if news := d.progress(t); news != told && time.Since(toldAt) >= updateEvery {
			if toldAt.IsZero() {
				d.opts.Client.Activity(ctx, fmt.Sprintf("Working on a %s task", t.Kind), "started")
			}
			if err := d.update(ctx, r, t, news); errors.Is(err, client.ErrRejected) {
				return err
			} else if err == nil || client.Final(err) {
				told = news
			}
			toldAt = time.Now()
		}
		return clock.Sleep(ctx, min(time.Duration(d.followers.Load())*lookCost, longestRest))
	})
	return last, err
}

func (d *Door) update(ctx context.Context, r request, t *task.Task, news protocol.Progress) error {
	id := r.messageID(fmt.Sprint("status-", t.Version))
	message, err := r.Update(id, news)
	if err != nil {
		return err
	}
	return d.opts.Client.Reply(ctx, r.Ticket, id, message)
}
