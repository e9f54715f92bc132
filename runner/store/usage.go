package store

import (
	"context"
	"fmt"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

// AddUsage enters one model call in the usage ledger, under the task's
// primary repository and the purpose of its current turn.
func (tx Tx) AddUsage(ctx context.Context, t *task.Task, model string, u gateway.Usage, at time.Time) error {
	target := t.Primary()
	return tx.exec(ctx, "add usage", `
		INSERT INTO usage (task_id, day, model, step, installation, repo, repository, requester, input, cached_input, output)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		ON CONFLICT (task_id, day, model, step) DO UPDATE
		SET input = usage.input + $9, cached_input = usage.cached_input + $10, output = usage.output + $11`,
		t.ID, day(at), storable(model), string(t.Turn.Purpose), target.GitHub.Installation, target.GitHub.ID, target.Name(), t.Requester(),
		u.Input, u.CachedInput, u.Output)
}

// Usage returns the tokens that a task has used.
func (r Reader) Usage(ctx context.Context, taskID string) (gateway.Usage, error) {
	var u gateway.Usage
	err := r.q.QueryRowContext(ctx, `
		SELECT COALESCE(SUM(input), 0), COALESCE(SUM(cached_input), 0), COALESCE(SUM(output), 0)
		FROM usage WHERE task_id = $1`, taskID).Scan(&u.Input, &u.CachedInput, &u.Output)
	if err != nil {
		return u, fmt.Errorf("read usage: %w", err)
	}
	return u, nil
}

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }
