package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Move has a repository's tasks follow it to a new name, owner or installation.
// It leaves their versions alone, so a worker loses nothing: its next Save
// finds the move.
func (tx Tx) Move(ctx context.Context, to task.Repo) error {
	tasks, err := tx.Tasks(ctx, task.Selector{Repo: to.ID}, All)
	if err != nil {
		return err
	}
	moved, err := json.Marshal(to)
	if err != nil {
		return fmt.Errorf("encode repository: %w", err)
	}
	for _, t := range tasks {
		if !follow(t, to) {
			continue
		}
		document, err := json.Marshal(t)
		if err != nil {
			return fmt.Errorf("encode task: %w", err)
		}
		if err := tx.exec(ctx, "move task", `UPDATE tasks SET document = $1 WHERE id = $2`, string(document), t.ID); err != nil {
			return err
		}
	}
	return tx.exec(ctx, "move targets", `UPDATE targets SET moved = $1, installation = $2 WHERE repo = $3`, string(moved), to.Installation, to.ID)
}

// followMoves applies the moves that happened while t was in a worker's hands.
func (tx Tx) followMoves(ctx context.Context, t *task.Task) error {
	moves, err := collect(ctx, tx.Reader, "moves", func(rows *sql.Rows) (to task.Repo, err error) {
		var moved []byte
		if err := rows.Scan(&moved); err != nil {
			return to, err
		}
		err = json.Unmarshal(moved, &to)
		return to, err
	}, `SELECT moved FROM targets WHERE task_id = $1 AND moved <> ''`, t.ID)
	for _, to := range moves {
		follow(t, to)
	}
	return err
}

func follow(t *task.Task, to task.Repo) (changed bool) {
	for _, target := range t.Targets {
		// The task's settings were read from the default branch that it began with.
		to.DefaultBranch = target.GitHub.DefaultBranch
		if target.GitHub.ID == to.ID && target.GitHub != to {
			target.GitHub, changed = to, true
		}
	}
	return changed
}
