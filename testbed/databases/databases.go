// Package databases gives tests new, empty databases of every supported kind:
// SQLite always, and PostgreSQL too under the build tag "full".
//
// PostgreSQL is the machine's own. A test process starts one private server
// when it first needs one, and that server ends with the process.
package databases

import (
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/database"
)

// Each runs test as a parallel subtest on a new database of each kind.
func Each(t *testing.T, test func(t *testing.T, db *database.DB)) {
	t.Helper()
	EachURL(t, func(t *testing.T, url string) { test(t, Open(t, url)) })
}

// EachURL is like Each for tests that open the database themselves or pass it
// to a server. The URL of SQLite is empty.
func EachURL(t *testing.T, test func(t *testing.T, url string)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, "")
	})
	if withPostgres {
		t.Run("postgres", func(t *testing.T) {
			t.Parallel()
			test(t, PostgresURL(t))
		})
	}
}

// Open opens the database at url, or a new SQLite database if url is empty,
// until the test ends.
func Open(tb testing.TB, url string) *database.DB {
	tb.Helper()
	db, err := database.Open(tb.Context(), url, tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := db.Close(); err != nil {
			tb.Errorf("close database: %v", err)
		}
	})
	return db
}
