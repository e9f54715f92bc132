package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

// AddRequest notes that a task took a request, and counts the use of its
// library task, if it has one.
func (tx Tx) AddRequest(ctx context.Context, taskID, fingerprint, library string) error {
	err := tx.exec(ctx, "add request", `INSERT INTO requests (task_id, fingerprint) VALUES ($1, $2) ON CONFLICT DO NOTHING`, taskID, fingerprint)
	if err != nil || library == "" {
		return err
	}
	return tx.exec(ctx, "count library use", `
		INSERT INTO library_uses (name, uses) VALUES ($1, 1)
		ON CONFLICT (name) DO UPDATE SET uses = library_uses.uses + 1`, library)
}

// TaskFor returns the ID of the newest task that took a request with this
// fingerprint, and is at work or has been done since a time. Without one, the
// error is ErrNotFound.
func (r Reader) TaskFor(ctx context.Context, fingerprint string, doneSince time.Time) (string, error) {
	return value[string](ctx, r, "earlier request", `
		SELECT id FROM requests JOIN tasks ON id = task_id
		WHERE fingerprint = $1 AND status NOT IN ($2, $3) AND (status <> $4 OR updated_at >= $5)
		ORDER BY created_at DESC LIMIT 1`,
		fingerprint, string(task.Failed), string(task.Stopped), string(task.Done), doneSince.UnixMilli())
}

// LibraryUses returns how often each library task has been asked for.
func (r Reader) LibraryUses(ctx context.Context) (map[string]int64, error) {
	uses := map[string]int64{}
	_, err := collect(ctx, r, "library uses", func(rows *sql.Rows) (name string, err error) {
		var n int64
		err = rows.Scan(&name, &n)
		uses[name] = n
		return name, err
	}, `SELECT name, uses FROM library_uses`)
	return uses, err
}
