package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

// ErrStale means that someone else has changed the task since it was read.
var ErrStale = errors.New("the task was changed by someone else")

// All is the limit that lets Tasks return every match.
const All = 1<<31 - 1

// Task returns one task.
func (r Reader) Task(ctx context.Context, id string) (*task.Task, error) {
	tasks, err := collect(ctx, r, "task", scanTask, selectTasks()+` WHERE id = $1`, id)
	if err != nil {
		return nil, err
	}
	if len(tasks) == 0 {
		return nil, fmt.Errorf("read task: %w", ErrNotFound)
	}
	return tasks[0], nil
}

// Tasks returns the newest tasks that match, newest first.
func (r Reader) Tasks(ctx context.Context, sel task.Selector, limit int) ([]*task.Task, error) {
	where, args := matching(sel)
	return collect(ctx, r, "tasks", scanTask,
		selectTasks()+fmt.Sprintf(` WHERE %s ORDER BY id DESC LIMIT %d`, where, limit), args...)
}

// Watching reports whether an active task has the commit as its head.
func (r Reader) Watching(ctx context.Context, repo int64, head string) (bool, error) {
	return value[bool](ctx, r, "watched heads",
		`SELECT EXISTS (SELECT 1 FROM targets WHERE repo = $1 AND head = $2 AND active = TRUE)`, repo, head)
}

func matching(sel task.Selector) (where string, args []any) {
	arg := func(v any) string {
		args = append(args, v)
		return fmt.Sprintf("$%d", len(args))
	}
	ofTask, ofTarget := []string{"TRUE"}, []string{}
	if sel.ID != "" {
		ofTask = append(ofTask, "id = "+arg(sel.ID))
	}
	if sel.Kind != "" {
		ofTask = append(ofTask, "kind = "+arg(string(sel.Kind)))
	}
	if sel.Installation != 0 {
		ofTarget = append(ofTarget, "installation = "+arg(sel.Installation))
	}
	if sel.Number != 0 {
		// Spelled out twice so that each half has an index.
		ofTarget = append(ofTarget, fmt.Sprintf("((repo = %[1]s AND issue = %[2]s) OR (repo = %[1]s AND pull = %[2]s))", arg(sel.Repo), arg(sel.Number)))
	} else if sel.Repo != 0 {
		ofTarget = append(ofTarget, "repo = "+arg(sel.Repo))
	}
	if sel.Head != "" {
		ofTarget = append(ofTarget, "head = "+arg(sel.Head))
	}
	if sel.Active {
		ofTarget = append(ofTarget, "active = TRUE")
	}
	if len(ofTarget) > 0 {
		ofTask = append(ofTask, "id IN (SELECT task_id FROM targets WHERE "+strings.Join(ofTarget, " AND ")+")")
	}
	return strings.Join(ofTask, " AND "), args
}

// selectTasks begins a query for scanTask.
func selectTasks() string {
	return `SELECT version, document, (` + movesOf("tasks.id") + `) FROM tasks`
}

func scanTask(rows *sql.Rows) (*task.Task, error) {
	var (
		t               task.Task
		document, moves []byte
	)
	if err := rows.Scan(&t.Version, &document, &moves); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(document, &t); err != nil {
		return nil, err
	}
	return &t, follow(&t, moves)
}

// Save stores a new task, or a change to one that was read, and advances its
// Version. It returns ErrStale if the stored task has moved on.
func (tx Tx) Save(ctx context.Context, t *task.Task) error {
	if err := tx.followMoves(ctx, t); err != nil {
		return err
	}
	document, err := json.Marshal(t)
	if err != nil {
		return fmt.Errorf("encode task: %w", err)
	}
	version, err := value[int64](ctx, tx.Reader, "the saved task's version", `
		INSERT INTO tasks (id, version, kind, status, requester, created_at, updated_at, document, repo)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
		ON CONFLICT (id) DO UPDATE SET version = $2, status = $4, updated_at = $7, document = $8
		WHERE tasks.version + 1 = $2
		RETURNING version`,
		t.ID, t.Version+1, string(t.Kind), string(t.Status), t.Requester(), t.CreatedAt.UnixMilli(), t.UpdatedAt.UnixMilli(), string(document), t.Primary().GitHub.ID)
	if errors.Is(err, ErrNotFound) {
		return ErrStale
	}
	if err != nil {
		return err
	}
	t.Version = version
	for position, target := range t.Targets {
		err := tx.exec(ctx, "save target", `
			INSERT INTO targets (task_id, position, installation, repo, issue, pull, head, active)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
			ON CONFLICT (task_id, position) DO UPDATE SET pull = $6, head = $7, active = $8`,
			t.ID, position, target.GitHub.Installation, target.GitHub.ID, target.Issue, target.Pull.Number, target.Head, !t.Status.Ended())
		if err != nil {
			return err
		}
		if err := tx.savePull(ctx, target, t.UpdatedAt); err != nil {
			return err
		}
	}
	return nil
}

// Prune deletes the tasks that ended, and the ledgers last used, before a time.
func (tx Tx) Prune(ctx context.Context, before time.Time) error {
	err := tx.exec(ctx, "prune tasks", `DELETE FROM tasks WHERE status IN ($1, $2, $3) AND updated_at < $4`,
		string(task.Done), string(task.Failed), string(task.Stopped), before.UnixMilli())
	if err != nil {
		return err
	}
	return tx.exec(ctx, "prune ledgers", `
		DELETE FROM ledgers WHERE updated_at < $1
		AND NOT EXISTS (SELECT 1 FROM targets WHERE targets.repo = ledgers.repo AND targets.pull = ledgers.pull)`, before.UnixMilli())
}
