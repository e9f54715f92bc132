//go:build full

package database_test

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
)

func TestMoveCopiesEveryTableOrNothing(t *testing.T) {
	t.Parallel()
	dir, url := t.TempDir(), databases.PostgresURL(t)
	move := func(last, want error) int64 {
		t.Helper()
		rows, err := database.Move(t.Context(), dir, url, func(*database.Tx) error { return last })
		if !errors.Is(err, want) {
			t.Fatalf("Move: %v, want %v", err, want)
		}
		return rows
	}
	move(nil, fs.ErrNotExist)

	from := must(t)(database.Open(t.Context(), "", dir))
	rows := specimens(t, from)
	for _, row := range rows {
		row.insert(t, from)
	}
	exec(t, from, `INSERT INTO secrets VALUES ('empty', x'')`)
	exec(t, from, `INSERT INTO sessions VALUES ('null', '', NULL, '', 0, 0)`)
	move(nil, database.ErrInUse)
	from.Close()

	late := errors.New("the last step failed")
	move(late, late)
	if moved := move(nil, nil); moved != int64(len(rows)+2) {
		t.Errorf("moved %d rows of %d", moved, len(rows)+2)
	}
	move(nil, database.ErrNotEmpty)

	to := databases.Open(t, url)
	for _, row := range rows {
		row.expect(t, to)
	}
	wantNumber(t, to, `SELECT length(sealed) FROM secrets WHERE name = 'empty'`, 0)
	wantNumber(t, to, `SELECT count(*) FROM sessions WHERE token IS NULL`, 1)
	wantNumber(t, to, `SELECT count(*) FROM pg_tables WHERE schemaname = 'public' AND tablename !~ '^(river|goose)_'`, len(rows))
}
