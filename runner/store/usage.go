package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/database/clause"
	"github.com/moltenhub-app/moltenhub/runner/limits"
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

// Used returns what counts against each of a task's budgets at a time.
// Repositories off GitHub have no ID: they go by name, and share an installation.
func (r Reader) Used(ctx context.Context, t *task.Task, at time.Time) (used limits.Budgets, err error) {
	const sums = `
		SELECT COALESCE(SUM(CASE WHEN day = $1 THEN input + output END), 0) AS daily, COALESCE(SUM(input + output), 0) AS monthly
		FROM usage WHERE day >= $2`
	target, at := t.Primary(), at.UTC()
	err = r.q.QueryRowContext(ctx, `
		SELECT (SELECT COALESCE(SUM(input + output), 0) FROM usage WHERE task_id = $3), r.daily, r.monthly, i.daily, i.monthly
		FROM (`+sums+` AND repo = $4 AND (repo <> 0 OR repository = $5)) AS r, (`+sums+` AND installation = $6) AS i`,
		day(at), day(at.AddDate(0, 0, 1-at.Day())), t.ID, target.GitHub.ID, target.Name(), target.GitHub.Installation,
	).Scan(&used.Task, &used.Repository.Daily, &used.Repository.Monthly, &used.Installation.Daily, &used.Installation.Monthly)
	if err != nil {
		return used, fmt.Errorf("read budgets: %w", err)
	}
	return used, nil
}

// UsageEntry is what one task used of one model, in one step, on one day.
type UsageEntry struct {
	Day                                      string // UTC, as 2006-01-02
	Repository, Requester, Task, Model, Step string
	gateway.Usage
}

// UsageQuery picks entries of the usage ledger. Every field that is set must match.
type UsageQuery struct {
	From, To   time.Time // the first and the last day
	Repository string    // in any letter case
	Repos      []int64   // nil for any
	Task       string
}

// UsageEntries reads the usage ledger, in order of day and repository.
func (r Reader) UsageEntries(ctx context.Context, q UsageQuery) ([]UsageEntry, error) {
	var where clause.Where
	where.Among("repo", q.Repos)
	if !q.From.IsZero() {
		where.Add("day >= ?", day(q.From))
	}
	if !q.To.IsZero() {
		where.Add("day <= ?", day(q.To))
	}
	if q.Repository != "" {
		where.Add("LOWER(repository) = ?", storable(strings.ToLower(q.Repository)))
	}
	if q.Task != "" {
		where.Add("task_id = ?", q.Task)
	}
	return collect(ctx, r, "usage", func(rows *sql.Rows) (e UsageEntry, err error) {
		err = rows.Scan(&e.Day, &e.Repository, &e.Requester, &e.Task, &e.Model, &e.Step, &e.Input, &e.CachedInput, &e.Output)
		return e, err
	}, `SELECT day, repository, requester, task_id, model, step, input, cached_input, output FROM usage
		WHERE `+where.String()+` ORDER BY day, repository, task_id, model, step`, where.Args...)
}

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }
