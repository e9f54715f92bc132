package queue

import (
	"context"
	"database/sql"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/database"
)

const (
	// dueBatch keeps a crowd of due keys from holding up other writers.
	dueBatch = 64
	// timerRecheck bounds the timer's sleep, for the sake of keys that other
	// nodes have parked, and of a clock that jumps.
	timerRecheck = time.Second
)

// keepTime dispatches parked keys as they fall due. It knows only the earliest
// due time, so parked keys cost no memory.
func (q *Queue) keepTime(ctx context.Context) {
	for failing := false; ctx.Err() == nil; {
		pause, err := q.dispatchDue(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("Cannot start work that is due")
		}
		failing = err != nil
		select {
		case <-ctx.Done():
		case <-q.parked:
		case <-time.After(pause):
		}
	}
}

// dispatchDue dispatches a batch of due keys, and says when to call it again.
func (q *Queue) dispatchDue(ctx context.Context) (time.Duration, error) {
	var earliest sql.NullInt64
	err := q.db.QueryRowContext(ctx, `SELECT min(due_at) FROM queue_keys WHERE state = 'parked'`).Scan(&earliest)
	if err != nil || !earliest.Valid {
		return timerRecheck, err
	}
	if pause := time.Until(time.UnixMicro(earliest.Int64)); pause > 0 {
		return min(pause, timerRecheck), nil
	}
	err = q.db.Write(ctx, func(tx *database.Tx) error {
		_, err := q.dispatchAll(ctx, tx, normal,
			`SELECT key, lane FROM queue_keys WHERE state = 'parked' AND due_at <= $1 ORDER BY due_at LIMIT $2`,
			time.Now().UnixMicro(), dueBatch)
		return err
	})
	if err != nil {
		return timerRecheck, err
	}
	return 0, nil
}
