package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/queue"
	"github.com/moltenhub-app/moltenhub/runner/vault"
)

type moveCommand struct {
	Config string `help:"The settings file. Default: $$MOLTENHUB_CONFIG, else ./config.yml." placeholder:"FILE"`
}

func (c *moveCommand) Run(ctx context.Context) error {
	cfg, err := loadConfig(c.Config)
	if err != nil {
		return err
	}
	if cfg.DatabaseURL == "" {
		return exitError{errors.New("set database_url or MOLTENHUB_DATABASE_URL to the empty PostgreSQL database to move to"), exitConfig}
	}
	v, err := keptVault(cfg.DataDir)
	if err != nil {
		return exitError{err, exitConfig}
	}
	rows, err := database.Move(ctx, cfg.DataDir, cfg.DatabaseURL, func(tx *database.Tx) error {
		stored, err := config.ReadStoredFile(cfg.DataDir)
		if err != nil {
			return err
		}
		if stored.AdminToken, err = readIfThere(cfg.DataDir, adminTokenFile); err != nil {
			return err
		}
		if err := stored.Seal(ctx, tx, v); err != nil {
			return err
		}
		return queue.Adopt(ctx, tx)
	})
	if err != nil {
		return exitError{err, exitWorkspace}
	}
	fmt.Printf("Moved %d rows and the credentials from %s to PostgreSQL.\nStart every node with this database_url and this %s.\n",
		rows, cfg.DataDir, vault.KeyVariable)
	return nil
}

// keptVault returns the nodes' vault, which must open what the lone server has sealed.
func keptVault(dataDir string) (*vault.Vault, error) {
	old, err := readIfThere(dataDir, vault.KeyFile)
	if err != nil {
		return nil, err
	}
	if old != "" && old != strings.TrimSpace(os.Getenv(vault.KeyVariable)) {
		return nil, fmt.Errorf("set %s to the content of %s, which opens the stored secrets; or delete that file, if the server has been running with the variable",
			vault.KeyVariable, filepath.Join(dataDir, vault.KeyFile))
	}
	return config.SharedVault()
}

func readIfThere(dir, name string) (string, error) {
	content, err := os.ReadFile(filepath.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(content)), err
}
