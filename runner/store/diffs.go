package store

import (
	"context"
	"database/sql"
	"time"
)

// Diff is what one of a task's commits changed.
type Diff struct {
	Target int
	SHA    string
	At     time.Time
	Title  string
	Patch  string
	// Cut is set when Patch is only the start.
	Cut bool
}

// Diffs returns up to limit of a task's diffs, newest first.
func (r Reader) Diffs(ctx context.Context, taskID string, limit int) ([]Diff, error) {
	return collect(ctx, r, "diffs", func(rows *sql.Rows) (d Diff, err error) {
		var at int64
		err = rows.Scan(&d.Target, &d.SHA, &at, &d.Title, &d.Patch, &d.Cut)
		d.At = time.UnixMilli(at)
		return d, err
	}, `SELECT target, sha, at, title, patch, cut FROM diffs WHERE task_id = $1 ORDER BY at DESC, target LIMIT $2`, taskID, limit)
}

// AddDiff stores a diff, unless it is there.
func (tx Tx) AddDiff(ctx context.Context, taskID string, d Diff) error {
	return tx.exec(ctx, "save diff", `
		INSERT INTO diffs (task_id, target, sha, at, title, patch, cut) VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`,
		taskID, d.Target, d.SHA, d.At.UnixMilli(), storable(d.Title), storable(d.Patch), d.Cut)
}
