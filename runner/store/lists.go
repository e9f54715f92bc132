package store

import (
	"context"
	"fmt"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/database/clause"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Listing asks for a page of tasks. Every field that is set must match.
type Listing struct {
	Repos     []int64 // of the primary target; nil for any
	Statuses  []task.Status
	Kind      task.Kind
	Requester string
	// ByActivity puts the latest change first, and not the latest task.
	ByActivity bool
	// After is the last task of the page before.
	After Position
	Limit int
}

// Position is a place in a list of tasks.
type Position struct {
	ID      string
	Updated int64 // Unix milliseconds
}

// PositionOf returns the place of a task.
func PositionOf(t *task.Task) Position { return Position{t.ID, t.UpdatedAt.UnixMilli()} }

// List returns a page of tasks.
func (r Reader) List(ctx context.Context, l Listing) ([]*task.Task, error) {
	var where clause.Where
	where.Among("repo", l.Repos)
	if len(l.Statuses) > 0 {
		clause.In(&where, "status", l.Statuses)
	}
	if l.Kind != "" {
		where.Add("kind = ?", string(l.Kind))
	}
	if l.Requester != "" {
		where.Add("LOWER(requester) = ?", strings.ToLower(storable(l.Requester)))
	}
	order := "id DESC"
	if l.ByActivity {
		order = "updated_at DESC, id DESC"
	}
	switch after := l.After; {
	case after.ID != "" && l.ByActivity:
		where.Add("updated_at <= ? AND (updated_at < ? OR id < ?)", after.Updated, after.Updated, storable(after.ID))
	case after.ID != "":
		where.Add("id < ?", storable(after.ID))
	}
	// The inner query reads an index alone.
	return collect(ctx, r, "tasks", scanTask, selectTasks()+fmt.Sprintf(`
		WHERE id IN (SELECT id FROM tasks WHERE %s ORDER BY %s LIMIT %d) ORDER BY %[2]s`, where, order, l.Limit), where.Args...)
}

// LastEvents returns the end of a task's transcript, in order.
func (r Reader) LastEvents(ctx context.Context, taskID string, limit int) ([]Event, error) {
	last, err := value[int64](ctx, r, "events", `SELECT COALESCE(MAX(seq), 0) FROM events WHERE task_id = $1`, taskID)
	if err != nil || last == 0 {
		return nil, err
	}
	return r.Events(ctx, taskID, last-int64(limit), limit)
}
