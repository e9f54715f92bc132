package queue

import (
	"context"
	"fmt"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/database"
)

// InTurn wraps a chore that every node calls after each pause, so that about
// one of them does it. A node always does it on its first call, since all may
// have been down, and after it has failed at it. The chore must bear running on
// two nodes at once. The result is for one goroutine.
func InTurn(db *database.DB, name string, pause time.Duration, chore func(context.Context) error) func(context.Context) error {
	if !db.Shared() {
		return chore
	}
	owed := true
	return func(ctx context.Context) error {
		var claimed int64
		err := db.Write(ctx, func(tx *database.Tx) error {
			now := time.Now()
			result, err := tx.ExecContext(ctx, `
				INSERT INTO chores (name, begun_at) VALUES ($1, $2)
				ON CONFLICT (name) DO UPDATE SET begun_at = $2 WHERE $3 OR chores.begun_at <= $4`,
				name, now.UnixMicro(), owed, now.Add(-pause).UnixMicro())
			if err == nil {
				claimed, err = result.RowsAffected()
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("take a turn: %w", err)
		}
		if claimed == 0 {
			return nil
		}
		err = chore(ctx)
		owed = err != nil
		return err
	}
}
