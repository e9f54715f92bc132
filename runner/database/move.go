package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"
)

// ErrNotEmpty means that the target of a Move already holds an installation.
var ErrNotEmpty = errors.New("the PostgreSQL database is not empty")

// Move copies every row of the SQLite database in dataDir to the empty
// PostgreSQL database at url, and returns how many there were. The copy and
// what finish then does to it are one transaction. River's jobs stay behind,
// since the queue can make them again. No server may be using the source.
func Move(ctx context.Context, dataDir, url string, finish func(*Tx) error) (rows int64, err error) {
	if _, err := os.Stat(filepath.Join(dataDir, sqliteFile)); err != nil {
		return 0, fmt.Errorf("find the database to move: %w", err)
	}
	from, err := Open(ctx, "", dataDir)
	if errors.Is(err, ErrInUse) {
		return 0, fmt.Errorf("%s: %w: stop it first", dataDir, ErrInUse)
	}
	if err != nil {
		return 0, err
	}
	defer from.Close()
	tables, err := from.tables(ctx)
	if err != nil {
		return 0, fmt.Errorf("list the tables: %w", err)
	}
	to, err := Open(ctx, url, "")
	if err != nil {
		return 0, err
	}
	defer to.Close()
	conn, err := to.writer.Conn(ctx)
	if err != nil {
		return 0, classify(err)
	}
	defer conn.Close()
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return 0, classify(err)
	}
	defer tx.Rollback() //nolint:errcheck // does nothing after a commit, and otherwise an error is already on its way

	for _, table := range tables {
		if err := claimEmpty(ctx, tx, table); err != nil {
			return 0, err
		}
	}
	for _, table := range tables {
		n, err := from.copyTable(ctx, conn, table)
		if err != nil {
			return 0, fmt.Errorf("copy the table %s: %w", table, err)
		}
		rows += n
	}
	if err := finish(&Tx{Tx: tx}); err != nil {
		return 0, err
	}
	return rows, tx.Commit()
}

// tables returns our tables in an SQLite database, each after those that it refers to.
func (db *DB) tables(ctx context.Context) (names []string, err error) {
	rows, err := db.QueryContext(ctx, `
		WITH RECURSIVE ours (name) AS (
			SELECT name FROM sqlite_schema WHERE type = 'table'
				AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'river_*' AND name NOT GLOB 'goose_*'
		), levels (name, level) AS (
			SELECT name, 0 FROM ours
			UNION
			SELECT ours.name, level + 1 FROM levels, ours, pragma_foreign_key_list(ours.name) refers
			WHERE refers."table" = levels.name AND ours.name <> levels.name AND level < (SELECT count(*) FROM ours)
		)
		SELECT name FROM levels GROUP BY name ORDER BY max(level), name`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var name string
		if err := rows.Scan(&name); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, rows.Err()
}

// claimEmpty keeps others out of a table until tx ends, and checks that it has no rows.
func claimEmpty(ctx context.Context, tx *sql.Tx, table string) error {
	name := pgx.Identifier{table}.Sanitize()
	var used bool
	_, err := tx.ExecContext(ctx, `LOCK TABLE `+name) //nolint:gosec // quoted, and from the schema
	if err == nil {
		err = tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT FROM `+name+`)`).Scan(&used)
	}
	if err != nil {
		return fmt.Errorf("check the table %s: %w", table, err)
	}
	if used {
		return fmt.Errorf("%w (the table %s has rows): name a new one, on which no node has started", ErrNotEmpty, table)
	}
	return nil
}

// copyTable streams a table through PostgreSQL's COPY.
func (db *DB) copyTable(ctx context.Context, to *sql.Conn, table string) (copied int64, err error) {
	rows, err := db.QueryContext(ctx, `SELECT * FROM `+pgx.Identifier{table}.Sanitize())
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return 0, err
	}
	var names []string
	var cells []any
	for _, column := range columns {
		names, cells = append(names, column.Name()), append(cells, cellFor(column.DatabaseTypeName()))
	}
	next := func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		return cells, rows.Scan(cells...)
	}
	err = to.Raw(func(conn any) (err error) {
		copied, err = conn.(connection).Conn.Conn().CopyFrom(ctx, pgx.Identifier{table}, names, pgx.CopyFromFunc(next))
		return err
	})
	return copied, cmp.Or(err, rows.Err())
}

// cellFor returns a place for a value of a column's declared type. SQLite
// stores whatever it is given, and PostgreSQL takes only that type.
func cellFor(declared string) any {
	switch declared {
	case "BOOLEAN":
		return new(sql.NullBool)
	case "BIGINT":
		return new(sql.NullInt64)
	case "BYTEA":
		return new(blob)
	default:
		return new(sql.NullString)
	}
}

// blob tells no bytes from NULL, though the SQLite driver gives a nil slice for the first.
type blob struct{ sql.NullString }

// BytesValue implements pgtype.BytesValuer.
func (b *blob) BytesValue() ([]byte, error) {
	if !b.Valid {
		return nil, nil
	}
	return []byte(b.String), nil
}
