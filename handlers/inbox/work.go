package inbox

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/sourcegraph/conc/panics"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/queue"
)

const maxReason = 1000

// pending is the delivery at the head of a stream.
type pending struct {
	Message
	attempts int
	due      time.Time
}

// Work is the queue's worker for [Lane]. It empties one stream. A delivery that
// waits for another attempt holds back those behind it, so that a stop also
// ends what the commands before it start.
func (in *Inbox) Work(ctx context.Context, lease *queue.Lease) (queue.Next, error) {
	if guid, ok := strings.CutPrefix(lease.Key, aheadPrefix); ok {
		in.hurry(ctx, guid)
		return queue.Next{}, nil
	}
	for !lease.Draining() {
		head, err := in.head(ctx, strings.TrimPrefix(lease.Key, keyPrefix))
		switch {
		case errors.Is(err, sql.ErrNoRows):
			return queue.Next{}, nil
		case err != nil:
			return queue.Next{}, fmt.Errorf("read the inbox: %w", err)
		case head.due.After(time.Now()):
			return queue.Next{At: head.due}, nil
		}
		if err := in.attempt(ctx, lease, head); err != nil {
			return queue.Next{}, fmt.Errorf("handle delivery %s: %w", head.GUID, err)
		}
	}
	return queue.Next{At: time.Now()}, nil
}

func (in *Inbox) head(ctx context.Context, stream string) (pending, error) {
	var p pending
	var received, due int64
	err := in.db.QueryRowContext(ctx, `
		SELECT guid, event, payload, received_at, attempts, due_at FROM deliveries
		WHERE stream = $1 AND state = 'pending' ORDER BY position LIMIT 1`, stream,
	).Scan(&p.GUID, &p.Event, &p.Payload, &received, &p.attempts, &due)
	p.ReceivedAt, p.due = time.UnixMicro(received), time.UnixMicro(due)
	p.LastTry = p.attempts >= len(in.pauses)
	return p, err
}

// hurry handles a delivery ahead of its turn. One try will do, since its turn comes anyway.
func (in *Inbox) hurry(ctx context.Context, guid string) {
	log := zerolog.Ctx(ctx).With().Str("delivery", guid).Logger()
	m := Message{GUID: guid, Ahead: true}
	err := in.db.QueryRowContext(ctx, `SELECT event, payload FROM deliveries WHERE guid = $1 AND state = 'pending'`, guid).Scan(&m.Event, &m.Payload)
	if err == nil {
		_, err = in.try(log.WithContext(ctx), m)
	}
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		log.Warn().Err(err).Msg("an urgent delivery has to wait for its turn")
	}
}

// try calls the handler. A payload that panics it would otherwise block its stream for good.
func (in *Inbox) try(ctx context.Context, m Message) (outcome Outcome, err error) {
	if panicked := panics.Try(func() { outcome, err = in.handle(ctx, m) }); panicked != nil {
		err = panicked.AsError()
	}
	return outcome, err
}

// attempt handles one delivery and records how that went.
func (in *Inbox) attempt(ctx context.Context, lease *queue.Lease, p pending) error {
	log := zerolog.Ctx(ctx).With().Str("delivery", p.GUID).Str("event", p.Event).Logger()
	outcome, err := in.try(log.WithContext(ctx), p.Message)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if database.Unavailable(err) { // which says nothing about the delivery, so it uses up no attempt
		return err
	}
	level := zerolog.InfoLevel
	if err != nil {
		cause := failure.Of(err)
		level, outcome.State, outcome.Reason = zerolog.WarnLevel, Failed, cause.Cause
		if cause.Kind == failure.Transient && !p.LastTry {
			outcome.State = Pending
			p.due = time.Now().Add(max(in.pauses[p.attempts], cause.RetryAfter))
			p.attempts++
		}
	}
	outcome.Reason = markdown.Cut(strings.ReplaceAll(outcome.Reason, "\x00", ""), maxReason)
	log.WithLevel(level).Err(err).Str("action", outcome.Action).Str("reason", outcome.Reason).
		Str("task", outcome.TaskID).Msgf("delivery %s", outcome.State)

	return in.db.Write(ctx, func(tx *database.Tx) error {
		if err := lease.Fence(ctx, tx); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `
			UPDATE deliveries SET state = $2, action = $3, reason = $4, task_id = $5, act = $6, attempts = $7, due_at = $8,
				payload = CASE WHEN $2 = 'pending' THEN payload END
			WHERE guid = $1`,
			p.GUID, string(outcome.State), outcome.Action, outcome.Reason, outcome.TaskID, outcome.Act, p.attempts, p.due.UnixMicro())
		return err
	})
}
