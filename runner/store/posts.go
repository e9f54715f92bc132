package store

import (
	"context"
	"database/sql"
	"time"
)

// Post is a comment or a check run that shows a task on GitHub.
type Post struct {
	// Slot tells a task's posts apart.
	Slot     string
	GitHubID int64
	// Digest identifies the content that was last written, and Phase the state
	// of the task that it showed.
	Digest, Phase string
	At            time.Time
}

// Posts returns a task's posts.
func (r Reader) Posts(ctx context.Context, taskID string) ([]Post, error) {
	return collect(ctx, r, "posts", func(rows *sql.Rows) (p Post, err error) {
		var at int64
		err = rows.Scan(&p.Slot, &p.GitHubID, &p.Digest, &p.Phase, &at)
		p.At = time.UnixMilli(at)
		return p, err
	}, `SELECT slot, github_id, digest, phase, at FROM posts WHERE task_id = $1`, taskID)
}

// PutPost records a write to GitHub.
func (tx Tx) PutPost(ctx context.Context, taskID string, p Post) error {
	return tx.exec(ctx, "save post", `
		INSERT INTO posts (task_id, slot, github_id, digest, phase, at) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (task_id, slot) DO UPDATE SET github_id = $3, digest = $4, phase = $5, at = $6`,
		taskID, p.Slot, p.GitHubID, p.Digest, p.Phase, p.At.UnixMilli())
}

// Reported returns the latest version of a task that GitHub shows.
func (r Reader) Reported(ctx context.Context, taskID string) (int64, error) {
	return value[int64](ctx, r, "reported version", `SELECT reported FROM tasks WHERE id = $1`, taskID)
}

// SetReported records that GitHub shows a version of a task.
func (tx Tx) SetReported(ctx context.Context, taskID string, version int64) error {
	return tx.exec(ctx, "save reported version", `UPDATE tasks SET reported = $2 WHERE id = $1`, taskID, version)
}
