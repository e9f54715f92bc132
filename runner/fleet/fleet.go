// Package fleet is the list of repositories that the App is installed on.
//
// A [Fleet] reads the stored list, and a [Keeper] keeps it true. The list is
// only names: nothing is cloned or posted until someone gives a command.
package fleet

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// ErrNotFound means that the App is not installed on such a repository.
var ErrNotFound = errors.New("no such repository")

// Repo is a repository that the App is installed on.
type Repo struct {
	task.Repo
	Archived  bool
	Suspended bool // its installation is
}

// Fleet reads the list.
type Fleet struct{ db *database.DB }

// New returns the list in db.
func New(db *database.DB) *Fleet { return &Fleet{db} }

// List returns every repository, by owner and name.
func (f *Fleet) List(ctx context.Context) ([]Repo, error) {
	return read(ctx, f.db, `ORDER BY LOWER(owner), LOWER(name)`)
}

// Find returns the repository with that ID.
func (f *Fleet) Find(ctx context.Context, id int64) (Repo, error) {
	repos, err := read(ctx, f.db, `WHERE id = $1`, id)
	if err != nil {
		return Repo{}, err
	}
	if len(repos) == 0 {
		return Repo{}, ErrNotFound
	}
	return repos[0], nil
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func read(ctx context.Context, q querier, which string, args ...any) ([]Repo, error) {
	rows, err := q.QueryContext(ctx,
		`SELECT id, installation, owner, name, default_branch, private, archived, suspended FROM repositories `+which, args...)
	if err != nil {
		return nil, fmt.Errorf("read repositories: %w", err)
	}
	defer rows.Close()
	var repos []Repo
	for rows.Next() {
		var r Repo
		if err := rows.Scan(&r.ID, &r.Installation, &r.Owner, &r.Name, &r.DefaultBranch, &r.Private, &r.Archived, &r.Suspended); err != nil {
			return nil, fmt.Errorf("read repositories: %w", err)
		}
		repos = append(repos, r)
	}
	if err := rows.Err(); err != nil {
		return nil, fmt.Errorf("read repositories: %w", err)
	}
	return repos, nil
}
