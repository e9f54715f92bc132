package queue

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/database"
)

// Both conditions pick River jobs that a node took and will never finish,
// whether or not it got as far as claiming the key.
const (
	anyRunning  = `river_job.state = 'running'`
	silentSince = anyRunning + ` AND attempted_at < $1`
)

// takeOver gives new epochs to the keys whose jobs meet the condition.
func (q *Queue) takeOver(ctx context.Context, condition string, args ...any) error {
	return q.db.Write(ctx, func(tx *database.Tx) error {
		var locking string
		if q.db.Shared() {
			// A serializable transaction over both tables would keep losing to busy workers.
			if _, err := tx.ExecContext(ctx, `SET TRANSACTION ISOLATION LEVEL READ COMMITTED`); err != nil {
				return err
			}
			locking = ` FOR UPDATE SKIP LOCKED`
		}
		query := func(state string) string {
			return `SELECT key, lane FROM river_job JOIN queue_keys ON epoch = id WHERE queue_keys.state = '` + state + `' AND ` + condition + ` ORDER BY id` + locking
		}
		taken, err := q.dispatchAll(ctx, tx, resumed, query("running"), args...)
		if err != nil {
			return err
		}
		// A job whose fetch was never answered is nobody's work, though it too needs a new epoch.
		if _, err := q.dispatchAll(ctx, tx, resumed, query("ready"), args...); err != nil {
			return err
		}
		tx.AfterCommit(func() {
			for _, e := range taken {
				zerolog.Ctx(ctx).Info().Str("key", e.key).Msg("Took over work that another process left unfinished")
			}
		})
		_, err = tx.ExecContext(ctx, `DELETE FROM river_job WHERE `+condition+` AND NOT EXISTS (SELECT 1 FROM queue_keys WHERE epoch = river_job.id)`, args...)
		return err
	})
}

// inherit takes over all that was running on SQLite, as soon as its disk has
// room. Holding the database proves that whoever ran it has gone.
func (q *Queue) inherit(ctx context.Context) error {
	if q.db.Shared() {
		return nil
	}
	for {
		if err := q.takeOver(context.WithoutCancel(ctx), anyRunning); !database.Unavailable(err) || !sleep(ctx, writePause) {
			return err
		}
	}
}

// Adopt readies keys that were copied from another database without their jobs.
// Those that were running or ready fall due at once, in the order that they had.
func Adopt(ctx context.Context, tx *database.Tx) error {
	_, err := tx.ExecContext(ctx, `
		UPDATE queue_keys SET due_at = CASE state WHEN 'running' THEN 0 ELSE epoch END, state = 'parked', epoch = NULL
		WHERE state <> 'parked'`)
	return err
}

// contact is an unbroken stretch of time, by the database's clock, in which
// this node could reach the database. The zero value is no contact.
type contact struct{ since, latest time.Time }

// extend adds a moment of contact. After a gap longer than maxGap the stretch
// starts again: either this node or the database stood still.
func (c contact) extend(now time.Time, maxGap time.Duration) contact {
	if now.Sub(c.latest) > maxGap {
		return contact{since: now, latest: now}
	}
	return contact{since: c.since, latest: now}
}

// reap takes over the keys of silent nodes. Silence counts only while this
// node could itself reach the database, so after an outage every holder has a
// whole lease time in which to show that it is alive.
func (q *Queue) reap(ctx context.Context) {
	var seen contact
	for failing := false; sleep(ctx, q.options.LeaseTime/10); {
		var err error
		seen, err = q.reapOnce(ctx, seen)
		if err != nil && !failing && ctx.Err() == nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("Cannot look for abandoned work")
		}
		failing = err != nil
	}
}

func (q *Queue) reapOnce(ctx context.Context, seen contact) (contact, error) {
	ctx, cancel := context.WithTimeout(ctx, q.options.LeaseTime)
	defer cancel()

	var now, quietest time.Time
	err := q.db.QueryRowContext(ctx, `SELECT now(), coalesce(min(attempted_at), now()) FROM river_job WHERE `+anyRunning).Scan(&now, &quietest)
	if err != nil {
		return contact{}, err
	}
	seen = seen.extend(now, q.options.LeaseTime/2)
	cutoff := now.Add(-q.options.LeaseTime)
	if seen.since.After(cutoff) || !quietest.Before(cutoff) {
		return seen, nil
	}
	if err = q.takeOver(ctx, silentSince, cutoff); database.Unavailable(err) {
		// A database that answers but takes no write, as on a full disk, takes no heartbeat either.
		return contact{}, err
	}
	return seen, err
}
