//go:build full

package database_test

import (
	"strings"
	"testing"

	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
)

func TestNodesStartTogether(t *testing.T) {
	t.Parallel()
	url := databases.PostgresURL(t)
	var nodes conc.WaitGroup
	for range 6 {
		nodes.Go(func() {
			db, err := database.Open(t.Context(), url, "")
			if err != nil {
				t.Error(err)
				return
			}
			defer db.Close()
			wantNumber(t, db, `SELECT count(*) FROM goose_db_version WHERE version_id = 1`, 1)
		})
	}
	nodes.Wait()
}

func TestOutageIsTransient(t *testing.T) {
	t.Parallel()
	url := databases.PostgresURL(t)
	db := databases.Open(t, url)
	wantTransient := func(what string, err error) {
		t.Helper()
		if !failure.Is(err, failure.Transient) {
			t.Errorf("%s = %v, want a transient failure", what, err)
		}
	}
	wantNumber(t, db, `SELECT 1`, 1)

	var restore func()
	wantTransient("commit", db.Write(t.Context(), func(*database.Tx) error {
		restore = databases.Outage(t, url)
		return nil
	}))
	for range 2 { // on a connection that was cut, then on a new one
		wantTransient("Write", db.Write(t.Context(), func(*database.Tx) error { return nil }))
		wantTransient("Scan", db.QueryRowContext(t.Context(), `SELECT 1`).Scan(new(int)))
	}
	wantTransient("Ping", db.Ping(t.Context()))
	restore()

	exec(t, db, createNumbers)
	wantNumber(t, db, `SELECT count(*) FROM numbers`, 0)
	if err := db.QueryRowContext(t.Context(), `SELECT * FROM absent`).Scan(); err == nil || failure.Is(err, failure.Transient) {
		t.Errorf("bad SQL = %v, want a lasting error", err)
	}
}

func TestRefusedLoginIsNotTransient(t *testing.T) {
	t.Parallel()
	url := strings.Replace(databases.PostgresURL(t), "postgres@", "stranger:hunter2@", 1)
	_, err := database.Open(t.Context(), url, "")
	if err == nil || failure.Is(err, failure.Transient) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("Open = %v, want a lasting error without the password", err)
	}
}
