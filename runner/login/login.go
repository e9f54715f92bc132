// Package login keeps the ChatGPT subscription on which Codex runs.
//
// The tokens are sealed in the database and never enter a jail: the gateway asks
// for the access token at each model call. So any number of tasks, on any number
// of nodes, share one login.
//
// A refresh token is good once. Whoever finds the access token spent takes a
// lease on the row, refreshes, and saves the new tokens before anyone uses them.
// The others wait for the row to change. A login that the issuer refuses is marked
// rejected, and stays so until a fresh one replaces it.
package login

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/vault"
)

const (
	name    = "codex"
	purpose = "login/" + name
)

// ErrRejected is in the chain of an error that only a fresh login can cure.
var ErrRejected = errors.New("the login is rejected")

// Config says where the subscription's services are. Empty means OpenAI's own.
type Config struct {
	Issuer  string
	BaseURL string // of the model's API
}

// Keeper keeps the login. It is safe for concurrent use.
type Keeper struct {
	config Config
	db     *database.DB
	vault  *vault.Vault
}

// New returns the keeper of the login in db.
func New(config Config, db *database.DB, v *vault.Vault) *Keeper { return &Keeper{config, db, v} }

// Status is what may be shown of the login.
type Status struct {
	SignedIn bool   `json:"signed_in"`
	Email    string `json:"email,omitempty"`
	Plan     string `json:"plan,omitempty"`
	// Rejection, if set, says why the login cannot be used.
	Rejection *failure.Error `json:"rejection,omitempty"`
}

// Status reads the login's state. It does not ask the issuer.
func (k *Keeper) Status(ctx context.Context) (Status, error) {
	r, err := k.read(ctx)
	claims := claimsOf(r.ID)
	return Status{SignedIn: r.version != "", Email: claims.Email, Plan: claims.Auth.Plan, Rejection: r.rejection}, err
}

// Save replaces the login with a fresh one.
func (k *Keeper) Save(ctx context.Context, t Tokens) error {
	_, err := k.write(ctx, `INSERT INTO logins (name, version, sealed, rejected, lease_until) VALUES ($1, $2, $3, FALSE, 0)
		ON CONFLICT (name) DO UPDATE SET version = $2, sealed = $3, rejected = FALSE, lease_until = 0`, rand.Text(), k.seal(t))
	return err
}

// Forget deletes the login.
func (k *Keeper) Forget(ctx context.Context) error {
	_, err := k.write(ctx, `DELETE FROM logins WHERE name = $1`)
	return err
}

// row is the stored login. Its version is empty if there is none.
type row struct {
	Tokens
	version   string
	rejection *failure.Error
}

func (k *Keeper) read(ctx context.Context) (row, error) {
	var (
		r        row
		sealed   []byte
		rejected bool
	)
	err := k.db.QueryRowContext(ctx, `SELECT version, sealed, rejected FROM logins WHERE name = $1`, name).Scan(&r.version, &sealed, &rejected)
	if errors.Is(err, sql.ErrNoRows) {
		return row{}, nil
	} else if err != nil {
		return row{}, unstored(err)
	}
	plain, err := k.vault.Open(purpose, sealed)
	if errors.Is(err, vault.ErrWrongKey) {
		r.rejection = failure.Wrap(ErrRejected, failure.Credentials, "The Codex login was stored with another secret key.",
			"Ask the operator to restore `"+vault.KeyVariable+"`, or to sign in again on the dashboard's Codex page.")
		return r, nil
	}
	if rejected {
		r.rejection = rejection()
	}
	if err := errors.Join(err, json.Unmarshal(plain, &r.Tokens)); err != nil {
		return row{}, unstored(err)
	}
	return r, nil
}

// write runs a statement whose first parameter is the login's name, and reports whether it changed the row.
func (k *Keeper) write(ctx context.Context, statement string, args ...any) (changed bool, err error) {
	err = k.db.Write(ctx, func(tx *database.Tx) error {
		result, err := tx.ExecContext(ctx, statement, append([]any{name}, args...)...)
		if err != nil {
			return err
		}
		rows, err := result.RowsAffected()
		changed = rows > 0
		return err
	})
	if err != nil {
		return false, unstored(err)
	}
	return changed, nil
}

func (k *Keeper) seal(t Tokens) []byte {
	plain, _ := json.Marshal(t) // strings always encode
	return k.vault.Seal(purpose, plain)
}

func rejection() *failure.Error {
	return failure.Wrap(ErrRejected, failure.Credentials, "OpenAI no longer accepts the Codex login.",
		"Ask the operator to sign in again on the dashboard's Codex page.")
}

func unstored(err error) error {
	return failure.Wrap(fmt.Errorf("keep the login: %w", err), failure.Transient,
		"The server could not reach the Codex login in its database.", "Ask the operator to check the database.")
}
