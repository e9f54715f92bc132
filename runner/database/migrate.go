package database

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/rivermigrate"
)

// ErrNewerSchema means that a later release has upgraded the database.
var ErrNewerSchema = errors.New("a newer release of moltenhub has upgraded this database")

// migrate brings River's tables and ours up to date. It calls backUp, with the
// current version, before it changes a database that is not new.
func (db *DB) migrate(ctx context.Context, dialect goose.Dialect, migrations fs.FS, backUp func(version int64) error) error {
	ours, err := goose.NewProvider(dialect, db.writer, migrations, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return fmt.Errorf("read migrations: %w", err)
	}
	rivers, err := rivermigrate.New(db.river, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return fmt.Errorf("read River's migrations: %w", err)
	}

	version, latest, err := ours.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("read schema version: %w", err)
	}
	if version > latest {
		return fmt.Errorf("%w (to schema %d; this one knows %d): run that release, or restore a backup", ErrNewerSchema, version, latest)
	}
	// This fails on a version of River's schema that it does not know.
	applied, err := rivers.ExistingVersions(ctx)
	if err != nil {
		return fmt.Errorf("read River's schema version: %w", err)
	}
	if version == latest && len(applied) == len(rivers.AllVersions()) {
		return nil
	}

	if version > 0 {
		if err := backUp(version); err != nil {
			return fmt.Errorf("back up before upgrading: %w", err)
		}
	}
	if _, err := rivers.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return fmt.Errorf("migrate River's schema: %w", err)
	}
	if _, err := ours.Up(ctx); err != nil {
		return fmt.Errorf("migrate schema: %w", err)
	}
	return nil
}
