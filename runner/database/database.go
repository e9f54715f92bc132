// Package database opens the server's database, SQLite or PostgreSQL, and
// gives both the same behaviour.
//
// Every change goes through [DB.Write], whose transactions act as if they ran
// one at a time. Reads outside a Write use connections of their own, see what
// is committed, and never hold up a writer.
//
// One set of SQL serves both engines, within a subset: $1 parameters,
// RETURNING, ON CONFLICT, partial indexes, and columns of TEXT, BIGINT, BOOLEAN
// and BYTEA. Make ids in Go and store times as BIGINT. PostgreSQL refuses NUL
// bytes and bad UTF-8 in TEXT, so arbitrary text belongs in BYTEA, as []byte.
package database

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/riverqueue/river/riverdriver"
)

//go:embed migrations/*.sql
var embedded embed.FS

// DB is an open database with an up-to-date schema.
type DB struct {
	writer  *sql.DB
	readers *sql.DB
	river   riverdriver.Driver[*sql.Tx]
	shared  bool
	scratch bool
	closers []func() error // run last to first
}

// Open connects to the PostgreSQL database at url or, when url is empty, opens
// the SQLite database in dataDir. It creates or upgrades the schema.
func Open(ctx context.Context, url, dataDir string) (*DB, error) {
	migrations, err := fs.Sub(embedded, "migrations")
	if err != nil {
		return nil, fmt.Errorf("read migrations: %w", err)
	}
	return open(ctx, url, dataDir, migrations)
}

func open(ctx context.Context, url, dataDir string, migrations fs.FS) (*DB, error) {
	db := &DB{shared: url != ""}
	var err error
	if db.shared {
		err = db.openPostgres(ctx, url, migrations)
	} else {
		err = db.openSQLite(ctx, dataDir, migrations)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open database: %w", classify(err)), db.Close())
	}
	return db, nil
}

// pool limits p to size connections and has it closed with the database.
func (db *DB) pool(p *sql.DB, size int) *sql.DB {
	p.SetMaxOpenConns(size)
	p.SetMaxIdleConns(size)
	db.closers = append(db.closers, p.Close)
	return p
}

// QueryContext runs a read-only query.
func (db *DB) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return db.readers.QueryContext(ctx, query, args...)
}

// QueryRowContext runs a read-only query for at most one row.
func (db *DB) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	return db.readers.QueryRowContext(ctx, query, args...)
}

// Ping reports whether the database answers.
func (db *DB) Ping(ctx context.Context) error {
	if err := db.QueryRowContext(ctx, `SELECT 1`).Scan(new(int)); err != nil {
		return fmt.Errorf("ping database: %w", err)
	}
	return nil
}

// Shared reports whether other processes may be using the database too, as on
// PostgreSQL. When it is false, every earlier user is known to be gone.
func (db *DB) Shared() bool { return db.shared }

// River returns the driver through which River reaches the database.
func (db *DB) River() riverdriver.Driver[*sql.Tx] { return db.river }

// Close closes all connections and lets another process have the database.
func (db *DB) Close() error {
	var errs []error
	for _, closeOne := range slices.Backward(db.closers) {
		errs = append(errs, closeOne())
	}
	return errors.Join(errs...)
}
