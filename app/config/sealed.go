package config

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/vault"
)

// storedSecret names the row of the table secrets that holds [Stored], and is
// the purpose for which it is sealed.
const storedSecret = "credentials"

// SharedVault returns the vault of nodes that share a database. A key in a
// data directory would be another on each of them.
func SharedVault() (*vault.Vault, error) {
	key := variable(vault.KeyVariable)
	if key == "" {
		return nil, fmt.Errorf("database_url needs %s, the same on every node; `openssl rand -hex 32` makes a good key", vault.KeyVariable)
	}
	return vault.New(key, "")
}

// ReadStored returns the stored values: from db if nodes share it, and else
// from the data directory.
func (c *Config) ReadStored(ctx context.Context, db *database.DB) (Stored, error) {
	if !db.Shared() {
		return ReadStoredFile(c.DataDir)
	}
	v, err := SharedVault()
	if err != nil {
		return Stored{}, err
	}
	return openStored(ctx, db, v)
}

// ChangeStored changes the values that ReadStored returns. It may call change
// more than once.
func (c *Config) ChangeStored(ctx context.Context, db *database.DB, change func(*Stored)) error {
	if !db.Shared() {
		return Store(c.DataDir, change)
	}
	v, err := SharedVault()
	if err != nil {
		return err
	}
	return db.Write(ctx, func(tx *database.Tx) error {
		stored, err := openStored(ctx, tx, v)
		if err != nil {
			return err
		}
		stored.apply(change)
		return stored.Seal(ctx, tx, v)
	})
}

// Seal writes s to a shared database.
func (s *Stored) Seal(ctx context.Context, tx *database.Tx, v *vault.Vault) error {
	plain, err := json.Marshal(s)
	if err == nil {
		_, err = tx.ExecContext(ctx, `INSERT INTO secrets (name, sealed) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET sealed = $2`,
			storedSecret, v.Seal(storedSecret, plain))
	}
	if err != nil {
		return fmt.Errorf("store the credentials: %w", err)
	}
	return nil
}

type rowReader interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func openStored(ctx context.Context, from rowReader, v *vault.Vault) (stored Stored, err error) {
	var data []byte
	err = from.QueryRowContext(ctx, `SELECT sealed FROM secrets WHERE name = $1`, storedSecret).Scan(&data)
	if errors.Is(err, sql.ErrNoRows) {
		return stored, nil
	}
	if err == nil {
		data, err = v.Open(storedSecret, data)
	}
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	if err != nil {
		return stored, fmt.Errorf("read the credentials in the database: %w", err)
	}
	return stored, nil
}

// FillFromDatabase is FillFromStored for settings with a database_url, and
// does nothing for others. If change is not nil, it is applied first.
func (c *Config) FillFromDatabase(ctx context.Context, change func(*Stored)) error {
	if c.DatabaseURL == "" {
		return nil
	}
	if _, err := SharedVault(); err != nil {
		return err
	}
	db, err := database.Open(ctx, c.DatabaseURL, "")
	if err != nil {
		return err
	}
	defer db.Close()
	if change != nil {
		if err := c.ChangeStored(ctx, db, change); err != nil {
			return err
		}
	}
	stored, err := c.ReadStored(ctx, db)
	if err != nil {
		return err
	}
	c.fill(stored)
	return nil
}
