package store

import (
	"context"
	"database/sql"
	"strings"
	"time"
)

// Event is one entry in a task's transcript.
type Event struct {
	Seq      int64     `json:"seq"`
	At       time.Time `json:"at"`
	Kind     EventKind `json:"kind"`
	Text     string    `json:"text"`
	ExitCode int       `json:"exit_code,omitempty"`
}

// EventKind is what an event records.
type EventKind string

// The kinds of event.
const (
	Command EventKind = "command" // a command began
	Output  EventKind = "output"  // a command ended
	Message EventKind = "message" // the agent spoke
	Edit    EventKind = "edit"    // the agent changed files
	Notice  EventKind = "notice"  // the server spoke
)

// Events returns up to limit of a task's events that follow the one numbered after.
func (r Reader) Events(ctx context.Context, taskID string, after int64, limit int) ([]Event, error) {
	return collect(ctx, r, "events", func(rows *sql.Rows) (e Event, err error) {
		var at int64
		err = rows.Scan(&e.Seq, &at, &e.Kind, &e.Text, &e.ExitCode)
		e.At = time.UnixMilli(at)
		return e, err
	}, `SELECT seq, at, kind, text, exit_code FROM events WHERE task_id = $1 AND seq > $2 ORDER BY seq LIMIT $3`, taskID, after, limit)
}

// LastEvent returns the number of a task's latest event, or 0.
func (r Reader) LastEvent(ctx context.Context, taskID string) (int64, error) {
	return value[int64](ctx, r, "events", `SELECT COALESCE(MAX(seq), 0) FROM events WHERE task_id = $1`, taskID)
}

// CountEvents returns how many events of a kind a task has.
func (r Reader) CountEvents(ctx context.Context, taskID string, kind EventKind) (int, error) {
	return value[int](ctx, r, "events", `SELECT COUNT(*) FROM events WHERE task_id = $1 AND kind = $2`, taskID, string(kind))
}

// TranscriptSize returns the bytes of a task's events, with an overhead for each.
func (r Reader) TranscriptSize(ctx context.Context, taskID string, overhead int64) (uint64, error) {
	return value[uint64](ctx, r, "events", `SELECT COALESCE(SUM(OCTET_LENGTH(text)), 0) + COUNT(*) * $2 FROM events WHERE task_id = $1`, taskID, overhead)
}

// AddEvents appends to a task's transcript, numbering the events as it goes.
func (tx Tx) AddEvents(ctx context.Context, taskID string, events []Event) error {
	for _, e := range events {
		err := tx.exec(ctx, "add event", `
			INSERT INTO events (task_id, seq, at, kind, text, exit_code)
			VALUES ($1, (SELECT COALESCE(MAX(seq), 0) + 1 FROM events WHERE task_id = $1), $2, $3, $4, $5)`,
			taskID, e.At.UnixMilli(), string(e.Kind), storable(e.Text), e.ExitCode)
		if err != nil {
			return err
		}
	}
	return nil
}

// storable replaces what PostgreSQL refuses in text and commands do print.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
