package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Move has a repository's tasks follow it to a new name, owner or installation.
// It only notes the move, which each later read and Save applies, so it is
// quick however many tasks there are, and a worker loses nothing.
func (tx Tx) Move(ctx context.Context, to task.Repo) error {
	moved, err := json.Marshal(to)
	if err != nil {
		return fmt.Errorf("encode repository: %w", err)
	}
	return tx.exec(ctx, "move targets", `UPDATE targets SET moved = $1, installation = $2 WHERE repo = $3 AND moved <> $1`, string(moved), to.Installation, to.ID)
}

// movesOf is the query for a task's moves, as one JSON array.
func movesOf(taskID string) string {
	return `SELECT '[' || COALESCE(STRING_AGG(moved, ','), '') || ']' FROM targets WHERE moved <> '' AND task_id = ` + taskID
}

// followMoves applies the moves that happened while t was in a worker's hands.
func (tx Tx) followMoves(ctx context.Context, t *task.Task) error {
	moves, err := value[[]byte](ctx, tx.Reader, "moves", movesOf("$1"), t.ID)
	if err != nil {
		return err
	}
	return follow(t, moves)
}

func follow(t *task.Task, moves []byte) error {
	var repos []task.Repo
	if err := json.Unmarshal(moves, &repos); err != nil {
		return fmt.Errorf("decode moves: %w", err)
	}
	for _, to := range repos {
		for _, target := range t.Targets {
			if target.GitHub.ID == to.ID {
				// The task's settings were read from the default branch that it began with.
				to.DefaultBranch = target.GitHub.DefaultBranch
				target.GitHub = to
			}
		}
	}
	return nil
}
