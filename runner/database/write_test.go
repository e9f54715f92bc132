package database_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
)

func exec(t *testing.T, db *database.DB, statement string) {
	t.Helper()
	err := db.Write(t.Context(), func(tx *database.Tx) error {
		_, err := tx.ExecContext(t.Context(), statement)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func wantNumber(t *testing.T, db *database.DB, query string, want int) {
	t.Helper()
	var got int
	if err := db.QueryRowContext(t.Context(), query).Scan(&got); err != nil || got != want {
		t.Errorf("%s = %d, %v; want %d", query, got, err, want)
	}
}

func TestWritesActAsIfAlone(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		const writers, each = 16, 10
		exec(t, db, `CREATE TABLE numbers (n BIGINT)`)
		var hooks atomic.Int64
		var group conc.WaitGroup
		for range writers {
			group.Go(func() {
				for range each {
					err := db.Write(t.Context(), func(tx *database.Tx) error {
						tx.AfterCommit(func() { hooks.Add(1) })
						var n int
						if err := tx.QueryRowContext(t.Context(), `SELECT count(*) FROM numbers`).Scan(&n); err != nil {
							return err
						}
						_, err := tx.ExecContext(t.Context(), `INSERT INTO numbers VALUES ($1)`, n)
						return err
					})
					if err != nil {
						t.Error(err)
					}
				}
			})
		}
		group.Wait()
		wantNumber(t, db, `SELECT count(DISTINCT n) FROM numbers`, writers*each)
		if got := hooks.Load(); got != writers*each {
			t.Errorf("%d hooks ran, want %d", got, writers*each)
		}
	})
}

func TestUnfinishedWriteLeavesNothing(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		exec(t, db, `CREATE TABLE numbers (n BIGINT)`)
		reason := errors.New("no")
		for _, name := range []string{"error", "panic", "cancel"} {
			ctx, cancel := context.WithCancelCause(t.Context())
			var err error
			func() {
				defer func() {
					if caught, ok := recover().(error); ok {
						err = caught
					}
				}()
				err = db.Write(ctx, func(tx *database.Tx) error {
					tx.AfterCommit(func() { t.Errorf("%s: the hook ran", name) })
					if _, err := tx.ExecContext(ctx, `INSERT INTO numbers VALUES (1)`); err != nil {
						t.Error(err)
					}
					switch name {
					case "error":
						return reason
					case "panic":
						panic(reason)
					}
					cancel(reason)
					return nil
				})
			}()
			cancel(nil)
			if !errors.Is(err, reason) {
				t.Errorf("%s: Write = %v, want %v", name, err, reason)
			}
		}
		exec(t, db, `INSERT INTO numbers VALUES (10)`)
		wantNumber(t, db, `SELECT sum(n) FROM numbers`, 10)
	})
}

func TestReadersAndWriterPassEachOther(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		exec(t, db, `CREATE TABLE numbers (n BIGINT)`)
		exec(t, db, `INSERT INTO numbers VALUES (1), (2)`)
		rows, err := db.QueryContext(t.Context(), `SELECT n FROM numbers`)
		if err != nil {
			t.Fatal(err)
		}
		defer rows.Close()
		if !rows.Next() {
			t.Fatalf("no rows: %v", rows.Err())
		}

		err = db.Write(t.Context(), func(tx *database.Tx) error {
			tx.AfterCommit(func() { wantNumber(t, db, `SELECT count(*) FROM numbers`, 3) })
			_, err := tx.ExecContext(t.Context(), `INSERT INTO numbers VALUES (3)`)
			wantNumber(t, db, `SELECT count(*) FROM numbers`, 2)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		if db.QueryRowContext(t.Context(), `INSERT INTO numbers VALUES (4) RETURNING n`).Scan(new(int)) == nil {
			t.Error("a reader could write")
		}
	})
}

// Contexts end at every stage of a statement, and the connections that served
// them must stay fit for the next caller.
func TestCancellationHarmsNoOtherCaller(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		exec(t, db, `CREATE TABLE numbers (n BIGINT)`)
		for round := range 300 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(round)*time.Microsecond)
			for err := error(nil); err == nil; {
				if round%2 == 0 {
					err = db.QueryRowContext(ctx, `SELECT count(*) FROM numbers`).Scan(new(int))
					continue
				}
				err = db.Write(ctx, func(tx *database.Tx) error {
					_, err := tx.ExecContext(ctx, `DELETE FROM numbers WHERE n < 0`)
					return err
				})
			}
			cancel()
			exec(t, db, `INSERT INTO numbers VALUES (1)`)
			wantNumber(t, db, `SELECT count(*) FROM numbers`, round+1)
		}
	})
}

func TestStatementsCanBeRepeatedAndNested(t *testing.T) {
	t.Parallel()
	db := databases.Open(t, "")
	exec(t, db, `CREATE TABLE numbers (n BIGINT UNIQUE); INSERT INTO numbers VALUES (1), (2), (3)`)
	const above = `SELECT n FROM numbers WHERE n > $1 ORDER BY n`
	var successors []int
	err := db.Write(t.Context(), func(tx *database.Tx) error {
		rows, err := tx.QueryContext(t.Context(), above, 0)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var n, next int
			if err := rows.Scan(&n); err != nil {
				return err
			}
			if tx.QueryRowContext(t.Context(), above, n).Scan(&next) == nil {
				successors = append(successors, next)
			}
		}
		return rows.Err()
	})
	if err != nil || !slices.Equal(successors, []int{2, 3}) {
		t.Errorf("successors = %v, %v; want [2 3]", successors, err)
	}

	for _, n := range []int{3, 4} { // the first is refused
		err := db.Write(t.Context(), func(tx *database.Tx) error {
			_, err := tx.ExecContext(t.Context(), `INSERT INTO numbers VALUES ($1)`, n)
			return err
		})
		if (err == nil) != (n == 4) {
			t.Errorf("insert %d: %v", n, err)
		}
	}
	for i := range 600 { // more statements than a connection keeps
		wantNumber(t, db, `SELECT max(n) + `+strconv.Itoa(i%300)+` FROM numbers`, 4+i%300)
	}
}
