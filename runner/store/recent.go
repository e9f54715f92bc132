package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"
)

// recentChoices is how many repositories are remembered for each person.
const recentChoices = 6

// Choice is what someone last chose in Studio for a repository.
type Choice struct {
	Repository string   `json:"repository"` // owner/name on GitHub, else the remote
	RepoID     int64    `json:"repo_id,omitempty"`
	Branch     string   `json:"branch,omitempty"`
	Directory  string   `json:"directory,omitempty"`
	Reviewers  []string `json:"reviewers,omitempty"`
	Agent      string   `json:"agent,omitempty"`
}

// RecentChoices returns a person's choices, newest first. The admin's login is empty.
func (r Reader) RecentChoices(ctx context.Context, login string) ([]Choice, error) {
	return collect(ctx, r, "recent choices", func(rows *sql.Rows) (c Choice, err error) {
		var document []byte
		if err := rows.Scan(&document); err != nil {
			return c, err
		}
		err = json.Unmarshal(document, &c)
		return c, err
	}, `SELECT document FROM recent_choices WHERE login = $1 ORDER BY at DESC`, login)
}

// RememberChoice makes a choice a person's newest, and forgets their oldest.
func (tx Tx) RememberChoice(ctx context.Context, login string, c Choice, at time.Time) error {
	document, err := json.Marshal(c)
	if err != nil {
		return fmt.Errorf("encode choice: %w", err)
	}
	err = tx.exec(ctx, "remember choice", `
		INSERT INTO recent_choices (login, repository, at, document) VALUES ($1, $2, $3, $4)
		ON CONFLICT (login, repository) DO UPDATE SET at = excluded.at, document = excluded.document`,
		login, c.Repository, at.UnixMilli(), string(document))
	if err != nil {
		return err
	}
	return tx.exec(ctx, "forget choices", `
		DELETE FROM recent_choices WHERE login = $1 AND repository NOT IN (
			SELECT repository FROM recent_choices WHERE login = $1 ORDER BY at DESC LIMIT $2)`, login, recentChoices)
}
