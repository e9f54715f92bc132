package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
)

const (
	postgresWriters = 8
	postgresReaders = 4
	connectTimeout  = 10 * time.Second

	// migrationLock names the advisory lock that starting nodes take in turn.
	migrationLock int64 = 0x6d6f6c74656e // "molten"
)

func (db *DB) openPostgres(ctx context.Context, url string, migrations fs.FS) error {
	config, err := parseURL(url)
	if err != nil {
		return err
	}
	settings := config.ConnConfig
	if settings.ConnectTimeout == 0 {
		settings.ConnectTimeout = connectTimeout
	}
	// A node that freezes inside a transaction must not keep its rows locked. Those
	// who wait for them may hold every connection, so this is well within a lease.
	settings.RuntimeParams["idle_in_transaction_session_timeout"] = "5s"
	readOnly := settings.Copy()
	readOnly.RuntimeParams["default_transaction_read_only"] = "on"

	db.writer = db.pool(sql.OpenDB(connector{stdlib.GetConnector(*settings)}), postgresWriters)
	db.readers = db.pool(sql.OpenDB(connector{stdlib.GetConnector(*readOnly)}), postgresReaders)
	listeners, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return err
	}
	db.closers = append(db.closers, func() error { listeners.Close(); return nil })
	db.river = riverdatabasesql.NewWithPgxListener(db.writer, listeners)

	// The lock lasts as long as this connection.
	holder, err := pgx.ConnectConfig(ctx, settings)
	if err != nil {
		return err
	}
	defer holder.Close(ctx)
	if _, err := holder.Exec(ctx, `SELECT pg_advisory_lock($1)`, migrationLock); err != nil {
		return fmt.Errorf("wait for other nodes to migrate: %w", err)
	}
	return db.migrate(ctx, goose.DialectPostgres, migrations, func(int64) error { return nil })
}

var (
	// urlShape allows one @, and only before the host. With any other, part of
	// a password could pass for a host or a database, which errors do name.
	urlShape      = regexp.MustCompile(`^(postgres(?:ql)?://)(?:[^@/?#]*@)?([^@]*)$`)
	passwordParam = regexp.MustCompile(`(?i)password=[^&]*`)
)

// parseURL reads a PostgreSQL URL. Its errors never hold the password.
func parseURL(url string) (*pgxpool.Config, error) {
	parts := urlShape.FindStringSubmatch(strings.TrimSpace(url))
	if parts == nil {
		return nil, errors.New("the database URL must look like postgres://user:password@host:5432/name, with any @ / ? # or % in the password percent-encoded")
	}
	if config, err := pgxpool.ParseConfig(parts[0]); err == nil {
		return config, nil
	}
	// pgx quotes the URL in its errors, so get the error from one without secrets.
	if _, err := pgxpool.ParseConfig(parts[1] + passwordParam.ReplaceAllString(parts[2], "password=")); err != nil {
		return nil, fmt.Errorf("read the database URL: %w", err)
	}
	return nil, errors.New("the database URL's user or password has a character that must be percent-encoded")
}

// connector classifies errors below database/sql, the only place from which
// the classification reaches the Scan of a [sql.Row].
type connector struct{ driver.Connector }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	inner, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, classify(err)
	}
	return connection{inner.(*stdlib.Conn)}, nil
}

type connection struct{ *stdlib.Conn }

func (c connection) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	rows, err := c.Conn.QueryContext(ctx, query, args)
	return rows, classify(err)
}
