package database

import (
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/moltenhub-app/moltenhub/runner/failure"
)

// PostgreSQL's error codes and classes of codes.
const (
	classConnection      = "08"
	idleInTransaction    = "25P03"
	serializationFailure = "40001"
	deadlockDetected     = "40P01"
	diskFull             = "53100"
	tooManyConnections   = "53300"
	notAccepting         = "55000"
	classShutdown        = "57P"
	ioError              = "58030"
)

var errUnavailable = errors.New("database unavailable")

// Unavailable reports whether err, from a read or a write, says that the
// database is away or full, so that the same call can succeed later.
func Unavailable(err error) bool { return errors.Is(classify(err), errUnavailable) }

// classify gives a kind to the errors that are about the database itself
// rather than about one statement, and returns all others as they are.
func classify(err error) error {
	if _, done := errors.AsType[*failure.Error](err); done || err == nil {
		return err
	}
	switch {
	case isUnreachable(err):
		return failure.Wrap(errors.Join(errUnavailable, err), failure.Transient, "The database cannot be reached.", "Try again once the database is back.")
	case isFailing(err):
		return failure.Wrap(errors.Join(errUnavailable, err), failure.Infrastructure, "The database cannot use its disk.", "Ask the operator to check that the disk has room and works.")
	case isFull(err):
		return failure.Wrap(errors.Join(errUnavailable, err), failure.Infrastructure, "The database's disk is full.", "Ask the operator to free some space.")
	}
	return err
}

func sqlState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

func isConflict(err error) bool {
	code := sqlState(err)
	return code == serializationFailure || code == deadlockDetected
}

func isUnreachable(err error) bool {
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	if code := sqlState(err); code != "" {
		return strings.HasPrefix(code, classConnection) || strings.HasPrefix(code, classShutdown) ||
			code == idleInTransaction || code == tooManyConnections || connecting && code == notAccepting
	}
	_, network := errors.AsType[*net.OpError](err)
	return connecting || network ||
		errors.Is(err, driver.ErrBadConn) || errors.Is(err, pgconn.ErrConnClosed) || errors.Is(err, io.ErrUnexpectedEOF)
}

// isFailing covers the other ways in which a full disk shows: when a file is
// made, synced or mapped.
func isFailing(err error) bool {
	if refusal, ok := errors.AsType[*sqlite.Error](err); ok {
		const primaryCode = 0xff
		return refusal.Code()&primaryCode == sqlite3.SQLITE_IOERR
	}
	return sqlState(err) == ioError
}

func isFull(err error) bool {
	if refusal, ok := errors.AsType[*sqlite.Error](err); ok {
		return refusal.Code() == sqlite3.SQLITE_FULL
	}
	return sqlState(err) == diskFull
}
