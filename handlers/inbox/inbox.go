// Package inbox keeps webhook deliveries from their arrival until they have
// been handled.
//
// GitHub does not send a delivery again by itself, so one that may matter is
// committed, together with the wake of its worker, before it is acknowledged.
// Each belongs to a stream, such as one issue. A stream is a key in the queue:
// its deliveries are handled one at a time, in the order of their arrival.
// An urgent one that has to wait is also handled at once, ahead of its turn.
//
// Most deliveries cannot matter. They are only noted, in a ring in memory, so
// that an operator can still ask what became of one.
package inbox

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/queue"
)

// Lane is the queue lane whose worker is [Inbox.Work].
const Lane queue.Lane = "inbox"

// The queue's keys: one for each stream, and one for each urgent delivery that waits.
const (
	keyPrefix   = "inbox:"
	aheadPrefix = "inbox-ahead:"
)

// ErrNotFound means that a delivery never arrived, or has been forgotten.
var ErrNotFound = errors.New("no such delivery")

// State is how far a delivery has come.
type State string

// The states.
const (
	Pending State = "pending"
	Done    State = "done"
	Ignored State = "ignored"
	Failed  State = "failed"
)

// Delivery is what is known of one delivery.
type Delivery struct {
	GUID       string    `json:"guid"`
	Event      string    `json:"event"`
	ReceivedAt time.Time `json:"received_at"`
	Origin
	Outcome
}

// Outcome is what became of a delivery.
type Outcome struct {
	State  State  `json:"state"`
	Action string `json:"action"`
	Reason string `json:"reason"`
	TaskID string `json:"task_id,omitempty"`
	// Act names what a person did, for [Inbox.CarriedOut].
	Act string `json:"-"`
}

// Message is a delivery that waits to be handled.
type Message struct {
	GUID, Event string
	Payload     []byte
	ReceivedAt  time.Time
	// LastTry is set when a transient failure will not be retried.
	LastTry bool
	// Urgent is set by the sender on what may end work.
	Urgent bool
	// Ahead is set when an urgent message is handled out of turn. That has no
	// outcome: the message comes again in its turn.
	Ahead bool
}

// Handler carries a message out, and may be called again for the same one.
// With an error, it returns as much of the outcome as it knows.
type Handler func(context.Context, Message) (Outcome, error)

// Waker is the queue.
type Waker interface {
	Wake(ctx context.Context, tx *database.Tx, lane queue.Lane, key string) error
}

// Inbox holds deliveries.
type Inbox struct {
	db       *database.DB
	handle   Handler
	pauses   []time.Duration
	noted    ring
	arrivals group
}

// New returns an inbox whose messages go to handle. A transient failure is
// tried again after each of the pauses, and then given up.
func New(db *database.DB, handle Handler, pauses []time.Duration) *Inbox {
	return &Inbox{db: db, handle: handle, pauses: pauses, arrivals: group{db: db}}
}

// Store commits a delivery to the end of its stream. One that is already known
// is left as it is, unless it failed: redelivering it is then a way to retry.
func (in *Inbox) Store(ctx context.Context, waker Waker, stream string, m Message) error {
	origin := originOf(m.Payload)
	err := in.arrivals.write(ctx, stream, func(ctx context.Context, tx *database.Tx) error {
		var position int
		err := tx.QueryRowContext(ctx, `
			INSERT INTO deliveries (guid, event, stream, position, payload, received_at, state, repo, origin)
			VALUES ($1, $2, $3,
				(SELECT COALESCE(MAX(position), 0) + 1 FROM deliveries WHERE stream = $3 AND state = 'pending'),
				$4, $5, 'pending', $6, $7)
			ON CONFLICT (guid) DO UPDATE SET
				event = excluded.event, stream = excluded.stream, position = excluded.position,
				payload = excluded.payload, state = 'pending', attempts = 0, due_at = 0, reason = ''
			WHERE deliveries.state = 'failed'
			RETURNING position`,
			m.GUID, m.Event, stream, m.Payload, m.ReceivedAt.UnixMicro(), origin.Repo, origin.document()).Scan(&position)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		if err == nil && m.Urgent && position > 1 {
			err = waker.Wake(ctx, tx, Lane, aheadPrefix+m.GUID)
		}
		if err != nil {
			return err
		}
		return waker.Wake(ctx, tx, Lane, keyPrefix+stream)
	})
	if err != nil {
		return fmt.Errorf("store delivery: %w", err)
	}
	return nil
}

// Note remembers, for a while and without a write, a delivery that was not stored.
func (in *Inbox) Note(m Message, outcome Outcome) {
	in.noted.add(Delivery{GUID: m.GUID, Event: m.Event, ReceivedAt: m.ReceivedAt, Origin: originOf(m.Payload), Outcome: outcome})
}

// CarriedOut reports whether a delivery with this [Outcome.Act] is done. The
// signature does not cover the GUID, so the same act may come under several.
func (in *Inbox) CarriedOut(ctx context.Context, act string) (bool, error) {
	var done bool
	err := in.db.QueryRowContext(ctx,
		`SELECT EXISTS (SELECT 1 FROM deliveries WHERE act = $1 AND state = 'done')`, act).Scan(&done)
	if err != nil {
		return false, fmt.Errorf("look for an earlier delivery: %w", err)
	}
	return done, nil
}

// Prune forgets the handled deliveries that arrived before the given time.
func (in *Inbox) Prune(ctx context.Context, before time.Time) error {
	err := in.db.Write(ctx, func(tx *database.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM deliveries WHERE received_at < $1 AND state <> 'pending'`, before.UnixMicro())
		return err
	})
	if err != nil {
		return fmt.Errorf("prune deliveries: %w", err)
	}
	return nil
}

// ValidName reports whether name can be a delivery's GUID or event: short,
// printable ASCII without spaces.
func ValidName(name string) bool {
	const longest = 128
	return name != "" && len(name) <= longest &&
		!strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' })
}
