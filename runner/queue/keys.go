package queue

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/riverqueue/river"

	"github.com/moltenhub-app/moltenhub/runner/database"
)

// job is the River job of a ready or running key.
type job struct {
	Key string `json:"key"`
}

// Kind is stored with every job, so it must never change.
func (job) Kind() string { return "key" }

// priority orders the ready keys of a lane, before their age does.
type priority int

const (
	resumed priority = 1 // cut off by a shutdown or a crash: it has had its turn in the line
	normal  priority = 2
)

// entry is a key in its lane.
type entry struct {
	key  string
	lane Lane
}

// outcome is what a run leaves behind.
type outcome struct {
	next     Next
	priority priority
	failures int
}

// wake records that key is due no later than at. It writes the row in every
// state, which orders it against the start and the end of a run.
func (q *Queue) wake(ctx context.Context, tx *database.Tx, lane Lane, key string, at time.Time) error {
	var parked bool
	err := tx.QueryRowContext(ctx, `
		INSERT INTO queue_keys (key, lane, wake_lane, state, due_at) VALUES ($1, $2, $2, 'parked', $3)
		ON CONFLICT (key) DO UPDATE SET
			wake_lane = excluded.wake_lane,
			due_at = CASE WHEN queue_keys.due_at < excluded.due_at THEN queue_keys.due_at ELSE excluded.due_at END
		RETURNING lane, state = 'parked'`, key, lane, at.UnixMicro()).Scan(&lane, &parked)
	if err != nil || !parked {
		return err
	}
	return q.schedule(ctx, tx, entry{key, lane}, at, normal)
}

// dispatch makes a key ready, under a new epoch.
func (q *Queue) dispatch(ctx context.Context, tx *database.Tx, e entry, p priority) error {
	inserted, err := q.jobs.InsertTx(ctx, tx.Tx, job{Key: e.key}, &river.InsertOpts{Queue: string(e.lane), Priority: int(p)})
	if err != nil {
		return err
	}
	var party string
	if partyOf := q.options.Lanes[e.lane].Party; partyOf != nil {
		if party, err = partyOf(ctx, tx, e.key); err != nil {
			return err
		}
	}
	_, err = tx.ExecContext(ctx, `UPDATE queue_keys SET state = 'ready', epoch = $2, party = $3 WHERE key = $1`, e.key, inserted.Job.ID, party)
	if err != nil {
		return err
	}
	return q.driver.announce(ctx, tx, e.lane)
}

// dispatchAll dispatches the keys that query returns with their lanes.
func (q *Queue) dispatchAll(ctx context.Context, tx *database.Tx, p priority, query string, args ...any) ([]entry, error) {
	rows, err := tx.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var entries []entry
	for rows.Next() {
		var e entry
		if err := rows.Scan(&e.key, &e.lane); err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	for _, e := range entries {
		if err := q.dispatch(ctx, tx, e, p); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// claim starts a run, which answers every wake so far. It returns how many
// runs in a row have failed.
func claim(ctx context.Context, tx *database.Tx, lease *Lease) (failures int, err error) {
	err = tx.QueryRowContext(ctx, `
		UPDATE queue_keys SET state = 'running', due_at = NULL, interrupted = FALSE
		WHERE key = $1 AND epoch = $2 RETURNING failures`, lease.Key, lease.epoch).Scan(&failures)
	return failures, lostIfMissing(err)
}

// release ends a run: it forgets, parks or dispatches the key, whichever the
// outcome and the wakes that came during the run call for.
func (q *Queue) release(ctx context.Context, tx *database.Tx, lease *Lease, o outcome) error {
	var lane, wakeLane Lane
	var woken sql.NullInt64
	err := tx.QueryRowContext(ctx, `DELETE FROM queue_keys WHERE key = $1 AND epoch = $2 RETURNING lane, wake_lane, due_at`,
		lease.Key, lease.epoch).Scan(&lane, &wakeLane, &woken)
	if err != nil {
		return lostIfMissing(err)
	}
	if _, err := tx.ExecContext(ctx, `DELETE FROM river_job WHERE id = $1`, lease.epoch); err != nil {
		return err
	}

	due := o.next.At
	if o.next == (Next{}) {
		if !woken.Valid {
			return nil
		}
		// It is as if the wake had come just after the key was forgotten.
		return q.wake(ctx, tx, wakeLane, lease.Key, time.UnixMicro(woken.Int64))
	}
	if at := time.UnixMicro(woken.Int64); woken.Valid && at.Before(due) {
		due = at
	}
	if o.next.Lane != "" {
		lane = o.next.Lane
	}
	_, err = tx.ExecContext(ctx, `
		INSERT INTO queue_keys (key, lane, wake_lane, state, due_at, failures) VALUES ($1, $2, $2, 'parked', $3, $4)`,
		lease.Key, lane, due.UnixMicro(), o.failures)
	if err != nil {
		return err
	}
	return q.schedule(ctx, tx, entry{lease.Key, lane}, due, o.priority)
}

// schedule dispatches a parked key that is due, and leaves any other to the timer.
func (q *Queue) schedule(ctx context.Context, tx *database.Tx, e entry, due time.Time, p priority) error {
	if due.After(time.Now()) {
		tx.AfterCommit(func() { nudge(q.parked) })
		return nil
	}
	return q.dispatch(ctx, tx, e, p)
}

func lostIfMissing(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return ErrLeaseLost
	}
	return err
}
