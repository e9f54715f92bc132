package database

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// OpenScratch returns an empty SQLite database that Close deletes. Nothing opens
// it a second time, so its commits do not wait for the disk.
func OpenScratch(ctx context.Context) (*DB, error) {
	migrations, err := fs.Sub(embedded, "migrations")
	if err != nil {
		return nil, fmt.Errorf("read migrations: %w", err)
	}
	dir, err := os.MkdirTemp("", "moltenhub-run-")
	if err != nil {
		return nil, fmt.Errorf("open database: %w", err)
	}
	db := &DB{scratch: true, closers: []func() error{func() error { return os.RemoveAll(dir) }}}
	if err := db.openSQLite(ctx, dir, migrations); err != nil {
		return nil, errors.Join(fmt.Errorf("open database: %w", classify(err)), db.Close())
	}
	return db, nil
}
