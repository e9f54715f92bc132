package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/rs/zerolog"
	"modernc.org/sqlite"
)

// ErrInUse means that another process has the SQLite database open.
var ErrInUse = errors.New("another moltenhub process is using this data directory")

const (
	sqliteFile    = "moltenhub.db"
	sqliteReaders = 4

	// lockPatience covers a predecessor that was killed a moment ago.
	lockPatience = time.Second

	writerSettings = "_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)" +
		"&_pragma=foreign_keys(ON)&_pragma=journal_size_limit(16777216)"
	// Every write empties the readers' page caches, so large ones only hold memory.
	readerSettings = "_pragma=busy_timeout(10000)&_pragma=query_only(ON)&_pragma=cache_size(64)"
)

func (db *DB) openSQLite(ctx context.Context, dataDir string, migrations fs.FS) error {
	if dataDir == "" {
		return errors.New("neither a database URL nor a data directory is set")
	}
	path, err := filepath.Abs(filepath.Join(dataDir, sqliteFile))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return err
	}
	if err := db.lock(ctx, path); err != nil {
		return err
	}
	// SQLite gives its side files the mode of the main one.
	if err := touchPrivate(path); err != nil {
		return err
	}
	durability := "&_pragma=synchronous(FULL)"
	if db.scratch {
		durability = "&_pragma=synchronous(OFF)"
	}
	if db.writer, err = db.sqlitePool(path, writerSettings+durability, 1); err != nil {
		return err
	}
	if db.readers, err = db.sqlitePool(path, readerSettings, sqliteReaders); err != nil {
		return err
	}
	db.river = riversqlite.New(db.writer)

	err = db.migrate(ctx, goose.DialectSQLite3, migrations, func(version int64) error {
		return db.backUp(ctx, fmt.Sprintf("%s.v%d.backup", path, version))
	})
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// lock makes this process the only user of the database at path. The kernel
// releases the lock when the process ends, however it ends.
func (db *DB) lock(ctx context.Context, path string) error {
	patience, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()

	lock := flock.New(path + ".lock")
	_, err := lock.TryLockContext(patience, 10*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return fmt.Errorf("%s: %w: stop it, or choose another data_dir", filepath.Dir(path), ErrInUse)
	}
	if err != nil {
		return fmt.Errorf("lock %s: %w", path, err)
	}
	db.closers = append(db.closers, lock.Close)
	return nil
}

func (db *DB) sqlitePool(path, settings string, size int) (*sql.DB, error) {
	address := url.URL{Scheme: "file", Path: path, RawQuery: settings}
	plain, err := sqlite.NewConnector(address.String())
	if err != nil {
		return nil, err
	}
	return db.pool(sql.OpenDB(reusingConnector{plain}), size), nil
}

// backUp copies the database to path, which is either whole or absent.
func (db *DB) backUp(ctx context.Context, path string) error {
	partial := path + ".partial"
	if err := os.WriteFile(partial, nil, 0o600); err != nil {
		return err
	}
	defer os.Remove(partial)
	if _, err := db.writer.ExecContext(ctx, `VACUUM INTO $1`, partial); err != nil {
		return err
	}
	if err := os.Rename(partial, path); err != nil {
		return err
	}
	zerolog.Ctx(ctx).Info().Str("path", path).Msg("Backed up the database before upgrading it")
	return nil
}

// touchPrivate makes sure that path exists and that only its owner can read it.
func touchPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(file.Chmod(0o600), file.Close())
}
