package e2e_test

import (
	"os"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/databases"
)

// engine is the database that a story runs on.
type engine int

const (
	// usualEngine is SQLite, or PostgreSQL if $E2E_DATABASE is "postgres".
	usualEngine engine = iota
	onSQLite
	onPostgres
)

// url returns the database_url of a new, empty database.
func (e engine) url(t *testing.T) string {
	t.Helper()
	usual := os.Getenv("E2E_DATABASE")
	if usual != "" && usual != "sqlite" && usual != "postgres" {
		t.Fatalf("E2E_DATABASE must be sqlite or postgres, not %q", usual)
	}
	if e == onPostgres || e == usualEngine && usual == "postgres" {
		return databases.PostgresURL(t)
	}
	return ""
}
