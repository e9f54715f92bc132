package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/vault"
)

type backupCommand struct {
	Config string `help:"The settings file. Default: $$MOLTENHUB_CONFIG, else ./config.yml." placeholder:"FILE"`
	Dir    string `arg:"" help:"A new directory. To restore, make it the data directory."`
}

func (c *backupCommand) Run(ctx context.Context) error {
	cfg, err := loadConfig(c.Config)
	if err != nil {
		return err
	}
	if err := os.Mkdir(c.Dir, 0o700); err != nil {
		return exitError{fmt.Errorf("make the backup's directory: %w", err), exitWorkspace}
	}
	if err := c.fill(ctx, cfg); err != nil {
		return exitError{errors.Join(err, os.RemoveAll(c.Dir)), exitWorkspace}
	}
	fmt.Printf("Backed up %s to %s.\n", cfg.DataDir, c.Dir)
	if cfg.DatabaseURL != "" {
		fmt.Println("The PostgreSQL database is not in it: use pg_dump, and keep " + vault.KeyVariable + ", without which the credentials in it cannot be read.")
	}
	return nil
}

// fill copies what cannot be made again. Mirrors, caches and workspaces can.
func (c *backupCommand) fill(ctx context.Context, cfg config.Config) error {
	for _, name := range []string{config.StoredFile, adminTokenFile, vault.KeyFile} {
		content, err := os.ReadFile(filepath.Join(cfg.DataDir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(c.Dir, name), content, 0o600)
		}
		if err != nil {
			return fmt.Errorf("copy %s: %w", name, err)
		}
	}
	if cfg.DatabaseURL != "" {
		return nil
	}
	return database.Copy(ctx, cfg.DataDir, c.Dir)
}
