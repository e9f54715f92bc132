package database

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
)

const (
	maxAttempts   = 64
	maxRetryPause = 250 * time.Millisecond
)

// Tx is the transaction of one attempt at a Write.
type Tx struct {
	*sql.Tx
	hooks []func()
}

// AfterCommit has hook called once this transaction has committed, before
// Write returns. It is never called for a transaction that is rolled back.
func (tx *Tx) AfterCommit(hook func()) { tx.hooks = append(tx.hooks, hook) }

// Write runs change in a transaction, and commits durably if it returns nil.
// What change reads through tx stays true until the commit, whatever other
// Writes do.
//
// PostgreSQL keeps that promise by aborting one of two transactions that
// conflict, and Write then calls change again. So change must be repeatable:
// it assigns its results rather than adding to them, leaves other effects to
// [Tx.AfterCommit], and returns the errors of tx, wrapped or not. It must also
// be quick and must not call Write, as SQLite has a single writer.
func (db *DB) Write(ctx context.Context, change func(*Tx) error) error {
	pause := time.Millisecond
	for attempt := 1; ; attempt++ {
		hooks, err := db.attempt(ctx, change)
		switch {
		case err == nil:
			for _, hook := range hooks {
				hook()
			}
			return nil
		case ctx.Err() != nil:
			// The drivers have many ways of saying this.
			return fmt.Errorf("write to database: %w", context.Cause(ctx))
		case !isConflict(err):
			return classify(err)
		case attempt == maxAttempts:
			return failure.Wrap(err, failure.Transient, "The database is too busy.", "Try again in a moment.")
		}
		select {
		case <-ctx.Done():
		case <-time.After(rand.N(pause)):
		}
		pause = min(2*pause, maxRetryPause)
	}
}

func (db *DB) attempt(ctx context.Context, change func(*Tx) error) (hooks []func(), err error) {
	inner, err := db.writer.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelSerializable})
	if err != nil {
		return nil, fmt.Errorf("begin transaction: %w", err)
	}
	defer inner.Rollback() //nolint:errcheck // does nothing after a commit, and otherwise an error is already on its way

	tx := &Tx{Tx: inner}
	if err := change(tx); err != nil {
		return nil, err
	}
	if err := inner.Commit(); err != nil {
		return nil, fmt.Errorf("commit transaction: %w", err)
	}
	return tx.hooks, nil
}
