package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/database/clause"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// PullCount is how many of the App's pull requests, opened on one day in one
// repository, are now in a state.
type PullCount struct {
	Day   string
	Repo  int64
	State task.PullState
	Pulls int64
}

// PullCounts counts the pull requests opened since a day, in repos or, if that is nil, anywhere.
func (r Reader) PullCounts(ctx context.Context, since time.Time, repos []int64) ([]PullCount, error) {
	var where clause.Where
	where.Add("day >= ?", day(since))
	where.Among("repo", repos)
	return collect(ctx, r, "pull requests", func(rows *sql.Rows) (c PullCount, err error) {
		err = rows.Scan(&c.Day, &c.Repo, &c.State, &c.Pulls)
		return c, err
	}, fmt.Sprintf(`SELECT day, repo, state, COUNT(*) FROM pulls WHERE %s GROUP BY day, repo, state`, where), where.Args...)
}

// savePull records the state of a target's pull request, if the App opened it.
// A merge is final, whatever a retried task believes.
func (tx Tx) savePull(ctx context.Context, target *task.Target, at time.Time) error {
	if !target.Pull.Own {
		return nil
	}
	return tx.exec(ctx, "save pull request", `
		INSERT INTO pulls (repo, number, day, state) VALUES ($1, $2, $3, $4)
		ON CONFLICT (repo, number) DO UPDATE SET state = $4 WHERE pulls.state NOT IN ($4, $5)`,
		target.GitHub.ID, target.Pull.Number, day(at), string(target.Pull.State), string(task.Merged))
}
