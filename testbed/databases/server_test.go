//go:build full

package databases_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/moltenhub-app/moltenhub/testbed/databases"
)

func TestRestartsCutConnectionsAndKeepCommits(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, err := databases.StartServer()
	must(err)
	defer server.Close()
	conn, err := pgx.Connect(t.Context(), server.URL())
	must(err)
	_, err = conn.Exec(t.Context(), `CREATE TABLE commits (n int)`)
	must(err)
	for i, restart := range []func() error{server.Restart, server.Crash} {
		_, err = conn.Exec(t.Context(), `INSERT INTO commits VALUES (1)`)
		must(err)
		must(restart())
		if conn.Ping(t.Context()) == nil {
			t.Error("a connection outlived the server")
		}
		conn, err = pgx.Connect(t.Context(), server.URL())
		must(err)
		var rows int
		must(conn.QueryRow(t.Context(), `SELECT count(*) FROM commits`).Scan(&rows))
		if rows != i+1 {
			t.Errorf("%d rows after %d commits", rows, i+1)
		}
	}
}
