package hub

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/moltenhub-app/moltenhub/app/hub/protocol"
	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/queue"
)

// request is the part of a stored request that never changes.
type request struct {
	protocol.Ticket
	key      string
	received time.Time
}

func newRequest(t protocol.Ticket, received time.Time) request {
	return request{Ticket: t, key: keyOf(t.Sender, t.RequestID), received: received}
}

// keyOf keeps the IDs of one sender apart from those of another.
func keyOf(sender protocol.Agent, id string) string {
	return fmt.Sprintf("hub-%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q", sender.Address(), id)))
}

// messageID names an answer to the hub. The time is part of it because a
// request's ID may be used again once the request is forgotten.
func (r request) messageID(what string) string {
	return fmt.Sprintf("%s-%d-%s", r.key, r.received.UnixMicro(), what)
}

// standing is the part that does.
type standing struct {
	cancelled bool
	result    []byte
}

// requests is the table hub_requests.
type requests struct{ db *database.DB }

// add stores a request, unless it is known. The lease keeps a node that has lost
// the connection from storing one which the new holder would not see.
func (s requests) add(ctx context.Context, lease *queue.Lease, r request, config []byte) (added bool, err error) {
	ticket, err := json.Marshal(r.Ticket)
	if err != nil {
		return false, err
	}
	err = s.db.Write(ctx, func(tx *database.Tx) error {
		if err := lease.Fence(ctx, tx); err != nil {
			return err
		}
		done, err := tx.ExecContext(ctx, `
			INSERT INTO hub_requests (key, hub_task, ticket, config, received_at) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT DO NOTHING`, r.key, keyOf(r.Sender, r.HubTaskID), ticket, config, r.received.UnixMicro())
		if err != nil {
			return err
		}
		rows, err := done.RowsAffected()
		added = rows > 0
		return err
	})
	return added && err == nil, wrap("store", err)
}

// open returns the requests whose results have not been sent, oldest first.
func (s requests) open(ctx context.Context) ([]request, error) {
	rows, err := s.db.QueryContext(ctx, `SELECT ticket, received_at FROM hub_requests WHERE closed_at IS NULL ORDER BY received_at`)
	if err != nil {
		return nil, wrap("list", err)
	}
	defer rows.Close()
	var open []request
	for rows.Next() {
		var (
			document []byte
			at       int64
			ticket   protocol.Ticket
		)
		if err := errors.Join(rows.Scan(&document, &at), json.Unmarshal(document, &ticket)); err != nil {
			return nil, wrap("list", err)
		}
		open = append(open, newRequest(ticket, time.UnixMicro(at)))
	}
	return open, wrap("list", rows.Err())
}

func (s requests) standing(ctx context.Context, key string) (now standing, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT cancelled, result FROM hub_requests WHERE key = $1`, key).Scan(&now.cancelled, &now.result)
	return now, wrap("read", err)
}

func (s requests) config(ctx context.Context, key string) (config []byte, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT config FROM hub_requests WHERE key = $1`, key).Scan(&config)
	return config, wrap("read", err)
}

// original returns the request, still at work, that has this fingerprint.
func (s requests) original(ctx context.Context, fingerprint string) (t protocol.Ticket, found bool, err error) {
	var document []byte
	err = s.db.QueryRowContext(ctx, `
		SELECT ticket FROM hub_requests
		WHERE closed_at IS NULL AND result IS NULL AND NOT cancelled AND fingerprint = $1 LIMIT 1`, fingerprint).Scan(&document)
	if errors.Is(err, sql.ErrNoRows) {
		return t, false, nil
	}
	return t, true, wrap("compare", errors.Join(err, json.Unmarshal(document, &t)))
}

func (s requests) submitted(ctx context.Context, key, fingerprint string) error {
	return s.exec(ctx, "update", `UPDATE hub_requests SET config = NULL, fingerprint = $2 WHERE key = $1`, key, fingerprint)
}

func cancelRequest(ctx context.Context, tx *database.Tx, key string) error {
	_, err := tx.ExecContext(ctx, `UPDATE hub_requests SET cancelled = TRUE WHERE closed_at IS NULL AND (key = $1 OR hub_task = $1)`, key)
	return wrap("cancel", err)
}

func (s requests) conclude(ctx context.Context, key string, result []byte) error {
	return s.exec(ctx, "conclude", `UPDATE hub_requests SET config = NULL, result = $2 WHERE key = $1 AND result IS NULL`, key, result)
}

func (s requests) close(ctx context.Context, key string) error {
	return s.exec(ctx, "close", `UPDATE hub_requests SET closed_at = $2 WHERE key = $1`, key, time.Now().UnixMicro())
}

func (s requests) exec(ctx context.Context, action, statement string, args ...any) error {
	return wrap(action, s.db.Write(ctx, func(tx *database.Tx) error {
		_, err := tx.ExecContext(ctx, statement, args...)
		return err
	}))
}

func wrap(action string, err error) error {
	if err != nil {
		return fmt.Errorf("%s the hub's requests: %w", action, err)
	}
	return nil
}
