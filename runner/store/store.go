// Package store keeps tasks, and all that belongs to them, in the database.
//
// The same queries run on SQLite and PostgreSQL. Reads are methods of Reader,
// which both a Store and a Tx have; changes are methods of Tx alone.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"

	"github.com/moltenhub-app/moltenhub/runner/database"
)

// ErrNotFound means that there is no such task or artifact.
var ErrNotFound = errors.New("not found")

// Store is the tasks' part of a database.
type Store struct {
	Reader
	db *database.DB

	mu      sync.Mutex
	changed chan struct{}
}

// New returns the store in db.
func New(db *database.DB) *Store {
	return &Store{Reader: Reader{db}, db: db, changed: make(chan struct{})}
}

// Tx is a transaction on the store.
type Tx struct {
	Reader
	DB *database.Tx
}

// Write runs change in a transaction. It may run more than once; see
// database.DB.Write.
func (s *Store) Write(ctx context.Context, change func(Tx) error) error {
	return s.db.Write(ctx, func(tx *database.Tx) error {
		tx.AfterCommit(s.announce)
		return change(Tx{Reader: Reader{tx}, DB: tx})
	})
}

// Changed returns a channel that is closed by this process's next write.
func (s *Store) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

func (s *Store) announce() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.changed = make(chan struct{})
}

// Reader has the store's queries.
type Reader struct {
	q interface {
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
		QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
	}
}

// collect runs a query and scans each row. what names the rows in errors.
func collect[T any](ctx context.Context, r Reader, what string, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := r.q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", what, err)
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		one, err := scan(rows)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", what, err)
		}
		all = append(all, one)
	}
	if err := rows.Err(); err != nil {
		return nil, fmt.Errorf("read %s: %w", what, err)
	}
	return all, nil
}

// value runs a query for one column of one row.
func value[T any](ctx context.Context, r Reader, what, query string, args ...any) (T, error) {
	var v T
	err := r.q.QueryRowContext(ctx, query, args...).Scan(&v)
	if errors.Is(err, sql.ErrNoRows) {
		err = ErrNotFound
	}
	if err != nil {
		return v, fmt.Errorf("read %s: %w", what, err)
	}
	return v, nil
}

// exec runs a statement. action names it in errors.
func (tx Tx) exec(ctx context.Context, action, statement string, args ...any) error {
	if _, err := tx.DB.ExecContext(ctx, statement, args...); err != nil {
		return fmt.Errorf("%s: %w", action, err)
	}
	return nil
}
