package store

import (
	"context"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/limits"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Withheld is the artifact that holds the patch of each protected file.
const Withheld Artifact = "withheld"

// Paused reports whether the pause switch is on.
func (r Reader) Paused(ctx context.Context) (bool, error) {
	return value[bool](ctx, r, "the pause switch", `SELECT EXISTS (SELECT 1 FROM switches WHERE name = 'paused')`)
}

// SetPaused flips the pause switch.
func (tx Tx) SetPaused(ctx context.Context, on bool) error {
	if on {
		return tx.exec(ctx, "pause", `INSERT INTO switches (name) VALUES ('paused') ON CONFLICT DO NOTHING`)
	}
	return tx.exec(ctx, "resume", `DELETE FROM switches WHERE name = 'paused'`)
}

// Admit counts a task against its requester's allowance for the last hour, once.
// It reports false, and counts nothing, if there is no room.
func (tx Tx) Admit(ctx context.Context, t *task.Task, allowance limits.Count, now time.Time) (bool, error) {
	err := tx.exec(ctx, "prune admissions", `DELETE FROM admissions WHERE at <= $1`, now.Add(-time.Hour).UnixMilli())
	if err != nil {
		return false, err
	}
	others, err := value[limits.Count](ctx, tx.Reader, "admissions",
		`SELECT COUNT(*) FROM admissions WHERE requester = $1 AND task_id <> $2`, t.Requester(), t.ID)
	if err != nil || allowance.Reached(others) {
		return false, err
	}
	return true, tx.exec(ctx, "admit a task",
		`INSERT INTO admissions (task_id, requester, at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, t.ID, t.Requester(), now.UnixMilli())
}
