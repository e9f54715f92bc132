package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

// Count is how many tasks have a status, and when the stalest of them last changed.
type Count struct {
	Tasks  int64
	Oldest time.Time
}

// Census counts the tasks by status.
func (r Reader) Census(ctx context.Context) (map[task.Status]Count, error) {
	census := map[task.Status]Count{}
	_, err := collect(ctx, r, "task counts", func(rows *sql.Rows) (status task.Status, err error) {
		var tasks, oldest int64
		err = rows.Scan(&status, &tasks, &oldest)
		census[status] = Count{tasks, time.UnixMilli(oldest)}
		return status, err
	}, `SELECT status, COUNT(*), MIN(updated_at) FROM tasks GROUP BY status`)
	return census, err
}

// Waiting counts the tasks that wait.
func (r Reader) Waiting(ctx context.Context) (int, error) {
	return value[int](ctx, r, "the number of waiting tasks", `SELECT COUNT(*) FROM tasks WHERE status = $1`, string(task.Waiting))
}

// UsageOfDay returns the tokens that all tasks used on the day of at.
func (r Reader) UsageOfDay(ctx context.Context, at time.Time) (u gateway.Usage, err error) {
	err = r.q.QueryRowContext(ctx, `
		SELECT COALESCE(SUM(input), 0), COALESCE(SUM(cached_input), 0), COALESCE(SUM(output), 0)
		FROM usage WHERE day = $1`, day(at)).Scan(&u.Input, &u.CachedInput, &u.Output)
	if err != nil {
		return u, fmt.Errorf("read the day's usage: %w", err)
	}
	return u, nil
}
