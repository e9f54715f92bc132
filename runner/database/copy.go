package database

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// Copy writes a consistent copy of the SQLite database in dataDir into toDir.
// It takes no lock and changes nothing, so a server may be running.
func Copy(ctx context.Context, dataDir, toDir string) error {
	path := filepath.Join(dataDir, sqliteFile)
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("find the database: %w", err)
	}
	db := new(DB)
	defer db.Close()
	var err error
	if db.writer, err = db.sqlitePool(path, "mode=ro&_pragma=busy_timeout(10000)", 1); err == nil {
		err = db.backUp(ctx, filepath.Join(toDir, sqliteFile))
	}
	if err != nil {
		return fmt.Errorf("copy %s: %w", path, err)
	}
	return nil
}
