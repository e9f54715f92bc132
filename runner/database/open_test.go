package database_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
)

// openRelease opens a database as a release with these migrations would.
func openRelease(t *testing.T, url, dir string, statements ...string) (*database.DB, error) {
	t.Helper()
	migrations := fstest.MapFS{}
	for i, statement := range statements {
		migrations[fmt.Sprintf("%05d_step.sql", i+1)] = &fstest.MapFile{Data: []byte("-- +goose Up\n" + statement + ";\n")}
	}
	return database.OpenWith(t.Context(), url, dir, migrations)
}

// must fails the test on an error, and closes the database when the test ends.
func must(t *testing.T) func(*database.DB, error) *database.DB {
	return func(db *database.DB, err error) *database.DB {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { db.Close() })
		return db
	}
}

const (
	createNumbers = `CREATE TABLE numbers (n BIGINT)`
	doubleNumbers = `UPDATE numbers SET n = 2 * n`
)

func TestUpgradeAndDowngrade(t *testing.T) {
	t.Parallel()
	databases.EachURL(t, func(t *testing.T, url string) {
		dir := t.TempDir()
		db := must(t)(openRelease(t, url, dir, createNumbers))
		exec(t, db, `INSERT INTO numbers VALUES (21)`)
		db.Close()

		if _, err := openRelease(t, url, dir, createNumbers, doubleNumbers+"; SELECT * FROM absent"); err == nil {
			t.Error("a broken migration passed")
		}
		db = must(t)(openRelease(t, url, dir, createNumbers, doubleNumbers))
		wantNumber(t, db, `SELECT n FROM numbers`, 42)
		db.Close()

		if _, err := openRelease(t, url, dir, createNumbers); !errors.Is(err, database.ErrNewerSchema) {
			t.Errorf("older release: %v, want ErrNewerSchema", err)
		}

		db = must(t)(openRelease(t, url, dir, createNumbers, doubleNumbers))
		exec(t, db, `INSERT INTO river_migration (line, version) VALUES ('main', 999)`)
		db.Close()
		if _, err := openRelease(t, url, dir, createNumbers, doubleNumbers); err == nil || !strings.Contains(err.Error(), "999") {
			t.Errorf("older River: %v, want a refusal of version 999", err)
		}
	})
}

func TestSQLiteFilesAndBackup(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new", `a b?c#d%20'é"&=`)
	db := must(t)(openRelease(t, "", dir, createNumbers))
	exec(t, db, `INSERT INTO numbers VALUES (21)`)
	db.Close()
	must(t)(openRelease(t, "", dir, createNumbers, doubleNumbers)).Close()
	db = must(t)(openRelease(t, "", dir, createNumbers, doubleNumbers))
	exec(t, db, doubleNumbers)

	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
		if info, err := entry.Info(); err != nil || info.Mode() != 0o600 {
			t.Errorf("%s: %v, %v; want mode 0600", entry.Name(), info, err)
		}
	}
	const want = "moltenhub.db moltenhub.db-shm moltenhub.db-wal moltenhub.db.lock moltenhub.db.v1.backup"
	if got := strings.Join(names, " "); got != want {
		t.Errorf("files = %s\nwant    %s", got, want)
	}

	restored := t.TempDir()
	if err := os.Rename(filepath.Join(dir, "moltenhub.db.v1.backup"), filepath.Join(restored, "moltenhub.db")); err != nil {
		t.Fatal(err)
	}
	wantNumber(t, must(t)(openRelease(t, "", restored, createNumbers)), `SELECT n FROM numbers`, 21)
}

func TestSQLiteCommitsDurably(t *testing.T) {
	t.Parallel()
	var journal string
	var synchronous int
	err := databases.Open(t, "").Write(t.Context(), func(tx *database.Tx) error {
		return tx.QueryRowContext(t.Context(), `SELECT * FROM pragma_journal_mode, pragma_synchronous`).Scan(&journal, &synchronous)
	})
	const full = 2
	if err != nil || journal != "wal" || synchronous != full {
		t.Errorf("journal %q, synchronous %v, %v; want wal and FULL", journal, synchronous, err)
	}
}

func TestSQLiteFullDiskIsNamed(t *testing.T) {
	t.Parallel()
	db := databases.Open(t, "")
	exec(t, db, createNumbers+`; PRAGMA max_page_count = 1`)
	err := db.Write(t.Context(), func(tx *database.Tx) error {
		_, err := tx.ExecContext(t.Context(), `INSERT INTO numbers VALUES (zeroblob(1000000))`)
		return err
	})
	if err == nil || !strings.Contains(failure.Of(err).Cause, "disk is full") {
		t.Errorf("Write = %v, want a full disk", err)
	}
}

func TestSQLiteHasOneUser(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := must(t)(database.Open(t.Context(), "", dir))
	if _, err := database.Open(t.Context(), "", dir); !errors.Is(err, database.ErrInUse) || !strings.Contains(err.Error(), dir) {
		t.Errorf("second Open = %v, want ErrInUse with the directory", err)
	}
	if err := first.Ping(t.Context()); err != nil {
		t.Error(err)
	}
	first.Close()
	must(t)(database.Open(t.Context(), "", dir))
}

func TestBadURLsKeepTheirPasswords(t *testing.T) {
	t.Parallel()
	absent := "?host=" + t.TempDir() // a socket directory with no server in it
	for url, want := range map[string]string{
		"mysql://app:hunter2@/db" + absent:                             "must look like",
		"user=app password=hunter2":                                    "must look like",
		"postgres://app:a@hunter2@/db" + absent:                        "percent-encoded",
		"postgres://app:1/hunter2@/db" + absent:                        "percent-encoded",
		"postgres://app:hunter2%zz@/db" + absent:                       "percent-encoded",
		"postgres://app:hunter2@/db" + absent + "&connect_timeout=bad": "connect_timeout",
		"postgres:///db" + absent + "&password=hunter2&port=bad":       "port",
		"postgres://app:hunter2@/db" + absent:                          "cannot be reached",
		"postgresql:///db" + absent + "&password=hunter2\r\n":          "cannot be reached",
	} {
		_, err := database.Open(t.Context(), url, "")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Open(%q) = %v, want %q and no password", url, err, want)
		}
	}
}

func BenchmarkOpenNew(b *testing.B) {
	for b.Loop() {
		databases.Open(b, "").Close()
	}
}
