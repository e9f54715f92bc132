package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"
)

// Session is a login to the dashboard.
type Session struct {
	Digest string
	// Login is empty for the admin, who has neither a token nor rights.
	Login       string
	SealedToken []byte
	// Rights says, for each repository that the person can read, whether they
	// can also write. It was true at CheckedAt.
	Rights    map[int64]bool
	CheckedAt time.Time
	ExpiresAt time.Time
}

// Session returns a session that has not expired, or ErrNotFound.
func (r Reader) Session(ctx context.Context, digest string) (Session, error) {
	sessions, err := collect(ctx, r, "session", func(rows *sql.Rows) (Session, error) {
		var (
			s                = Session{Digest: digest}
			rights           []byte
			checked, expires int64
		)
		if err := rows.Scan(&s.Login, &s.SealedToken, &rights, &checked, &expires); err != nil {
			return s, err
		}
		s.CheckedAt, s.ExpiresAt = time.UnixMilli(checked), time.UnixMilli(expires)
		err := json.Unmarshal(rights, &s.Rights)
		return s, err
	}, `SELECT login, token, rights, checked_at, expires_at FROM sessions WHERE digest = $1 AND expires_at > $2`, digest, time.Now().UnixMilli())
	if err != nil {
		return Session{}, err
	}
	if len(sessions) == 0 {
		return Session{}, ErrNotFound
	}
	return sessions[0], nil
}

// AddSession stores a session that has no rights yet, and drops the expired ones.
func (tx Tx) AddSession(ctx context.Context, s Session) error {
	if err := tx.exec(ctx, "prune sessions", `DELETE FROM sessions WHERE expires_at <= $1`, time.Now().UnixMilli()); err != nil {
		return err
	}
	return tx.exec(ctx, "add session", `
		INSERT INTO sessions (digest, login, token, rights, checked_at, expires_at) VALUES ($1, $2, $3, '{}', 0, $4)`,
		s.Digest, s.Login, s.SealedToken, s.ExpiresAt.UnixMilli())
}

// SetRights records what GitHub said of a session's person.
func (tx Tx) SetRights(ctx context.Context, digest string, rights map[int64]bool, at time.Time) error {
	document, err := json.Marshal(rights)
	if err != nil {
		return fmt.Errorf("encode rights: %w", err)
	}
	return tx.exec(ctx, "save rights", `UPDATE sessions SET rights = $2, checked_at = $3 WHERE digest = $1 AND checked_at <= $3`,
		digest, string(document), at.UnixMilli())
}

// DeleteSession ends a session.
func (tx Tx) DeleteSession(ctx context.Context, digest string) error {
	return tx.exec(ctx, "delete session", `DELETE FROM sessions WHERE digest = $1`, digest)
}
