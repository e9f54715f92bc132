package board

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/rs/xid"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// active stands for the statuses of a task that has not ended.
const active task.Status = "active"

// Statuses returns what tasks can be filtered by.
func Statuses() []task.Status {
	return []task.Status{active, task.Queued, task.Running, task.Waiting, task.Done, task.Failed, task.Stopped}
}

// Kinds returns the kinds of task.
func Kinds() []task.Kind { return []task.Kind{task.Change, task.Review, task.Plan, task.Ask} }

// NewestTasks returns a page of tasks, newest first. The query may hold
// repository, status, kind, requester, limit and after.
func (b *Board) NewestTasks(ctx context.Context, query url.Values) (Page[*task.Task], error) {
	return b.tasks(ctx, query, store.Listing{Limit: maxPage})
}

// BusiestTasks is NewestTasks with the latest change first, in shorter pages.
func (b *Board) BusiestTasks(ctx context.Context, query url.Values) (Page[*task.Task], error) {
	return b.tasks(ctx, query, store.Listing{Limit: 25, ByActivity: true})
}

func (b *Board) tasks(ctx context.Context, query url.Values, listing store.Listing) (page Page[*task.Task], err error) {
	if listing, err = b.narrow(ctx, listing, query); err != nil {
		return page, err
	}
	size, viewer := listing.Limit, auth.ViewerOf(ctx)
	listing.Limit++ // which shows whether there is a next page
	for more := true; more && len(page.Items) <= size; {
		tasks, err := b.store.List(ctx, listing)
		if err != nil {
			return page, err
		}
		// The store has looked at each task's first repository only.
		for _, t := range tasks {
			if listing.After = store.PositionOf(t); everyRepo(t, viewer.CanRead) {
				page.Items = append(page.Items, t)
			}
		}
		more = len(tasks) == listing.Limit
	}
	if len(page.Items) > size {
		last := store.PositionOf(page.Items[size-1])
		page.Items, page.Next = page.Items[:size], cursor(last.Updated, last.ID)
	}
	return page, nil
}

func (b *Board) narrow(ctx context.Context, l store.Listing, query url.Values) (_ store.Listing, err error) {
	if l.Limit, l.After.Updated, l.After.ID, err = paging(query, l.Limit); err != nil {
		return l, err
	}
	if l.Kind, err = choice(query, "kind", Kinds()); err != nil {
		return l, err
	}
	switch status, err := choice(query, "status", Statuses()); {
	case err != nil:
		return l, err
	case status == active:
		l.Statuses = []task.Status{task.Queued, task.Running, task.Waiting}
	case status != "":
		l.Statuses = []task.Status{status}
	}
	l.Requester = strings.TrimPrefix(strings.TrimSpace(query.Get("requester")), "@")
	l.Repos, err = b.scope(ctx, query.Get("repository"))
	return l, err
}

func everyRepo(t *task.Task, may func(repo int64) bool) bool {
	return !slices.ContainsFunc(t.Targets, func(target *task.Target) bool { return !may(target.GitHub.ID) })
}

// Task is a task that the viewer may see, and the way to all that belongs to it.
type Task struct {
	*task.Task
	// Writable says whether the viewer may stop and retry it.
	Writable bool

	board *Board
}

// Task returns one task.
func (b *Board) Task(ctx context.Context, id string) (Task, error) {
	if _, err := xid.FromString(id); err != nil {
		return Task{}, auth.ErrNotFound
	}
	t, err := b.store.Task(ctx, id)
	if err != nil {
		return Task{}, absent(err)
	}
	return b.Open(ctx, t)
}

// Open is Task for one that has been read, as from a list.
func (b *Board) Open(ctx context.Context, t *task.Task) (Task, error) {
	viewer := auth.ViewerOf(ctx)
	if !everyRepo(t, viewer.CanRead) {
		return Task{}, auth.ErrNotFound
	}
	return Task{Task: t, Writable: everyRepo(t, viewer.CanWrite), board: b}, nil
}

func absent(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return auth.ErrNotFound
	}
	return err
}

// permit holds a person to the rules for a command on GitHub.
func (t Task) permit(ctx context.Context) error {
	viewer := auth.ViewerOf(ctx)
	switch {
	case viewer.Admin:
		return nil
	case !t.Writable:
		return auth.Refuse(http.StatusForbidden, "This needs write access to the task's repositories.")
	}
	err := t.board.runner.RequireTeam(ctx, t.Task, viewer.Login)
	return auth.RefuseKind(err, failure.User, http.StatusForbidden)
}

// Stop ends the task. One that has ended is left as it is.
func (t Task) Stop(ctx context.Context) error {
	if err := t.permit(ctx); err != nil {
		return err
	}
	_, err := t.board.runner.Stop(ctx, task.Selector{ID: t.ID}, "Stopped by "+auth.ViewerOf(ctx).Name()+".")
	return err
}

// Retry takes the task up where it failed or was stopped.
func (t Task) Retry(ctx context.Context) error {
	if err := t.permit(ctx); err != nil {
		return err
	}
	order := task.Order{Key: "board/" + rand.Text(), Requester: auth.ViewerOf(ctx).Login, At: time.Now()}
	_, err := t.board.runner.Retry(ctx, task.Selector{ID: t.ID}, order)
	return err
}

// WithTask makes a route's handler of one that needs the task in the path's {id}.
func (b *Board) WithTask(handle func(http.ResponseWriter, *http.Request, Task) error) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		t, err := b.Task(r.Context(), r.PathValue("id"))
		if err != nil {
			return err
		}
		return handle(w, r, t)
	}
}
