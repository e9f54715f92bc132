package fleet

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/moltenhub-app/moltenhub/runner/database"
)

// noteRemoval tells the other nodes, if there can be any, that a repository has gone.
func (k *Keeper) noteRemoval(ctx context.Context, tx *database.Tx, repo int64) error {
	if !k.DB.Shared() {
		return nil
	}
	_, err := tx.ExecContext(ctx, `
		INSERT INTO removals (repo, position) SELECT $1, coalesce(max(position), 0) + 1 FROM removals
		ON CONFLICT (repo) DO UPDATE SET position = excluded.position`, repo)
	return err
}

// Removals returns a function that calls forget for each repository that any
// node has removed since the function's last call, and that has not come back.
// The first call covers all time, since this node may have been down.
func (f *Fleet) Removals(forget func(ctx context.Context, repo int64) error) func(context.Context) error {
	var done int64
	return func(ctx context.Context) error {
		for {
			var repo, position int64
			err := f.db.QueryRowContext(ctx, `
				SELECT repo, position FROM removals
				WHERE position > $1 AND NOT EXISTS (SELECT 1 FROM repositories WHERE id = repo)
				ORDER BY position LIMIT 1`, done).Scan(&repo, &position)
			if errors.Is(err, sql.ErrNoRows) {
				return nil
			}
			if err == nil {
				err = forget(ctx, repo)
			}
			if err != nil {
				return fmt.Errorf("follow removals: %w", err)
			}
			done = position
		}
	}
}
