// Package api serves the JSON API and the health checks.
package api

import (
	"context"
	"math"
	"net/http"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/app/board"
	"github.com/moltenhub-app/moltenhub/handlers/inbox"
	"github.com/moltenhub-app/moltenhub/runner/store"
)

// Routes returns the API's routes for what a board shows.
func Routes(b *board.Board) []auth.Route {
	route := func(pattern string, handle func(http.ResponseWriter, *http.Request) error) auth.Route {
		return auth.Route{Pattern: pattern, For: auth.SignedIn, Handle: handle}
	}
	a := boardAPI{b}
	return []auth.Route{
		route("GET /api/tasks", a.tasks),
		route("GET /api/tasks/{id}", b.WithTask(showTask)),
		route("GET /api/tasks/{id}/events", b.WithTask(showEvents)),
		route("GET /api/tasks/{id}/patch", b.WithTask(showPatch)),
		route("POST /api/tasks/{id}/stop", b.WithTask(a.act(board.Task.Stop))),
		route("POST /api/tasks/{id}/retry", b.WithTask(a.act(board.Task.Retry))),
		route("GET /api/deliveries", a.deliveries),
		route("GET /api/deliveries/{guid}", a.delivery),
		route("GET /api/repositories", a.repos),
		route("GET /api/repositories/{repo}", a.repo),
	}
}

type boardAPI struct{ board *board.Board }

// array keeps an empty list from being encoded as null.
func array[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func (a boardAPI) tasks(w http.ResponseWriter, r *http.Request) error {
	page, err := a.board.NewestTasks(r.Context(), r.URL.Query())
	if err != nil {
		return err
	}
	list := make([]Task, len(page.Items))
	for i, t := range page.Items {
		list[i] = describe(t)
	}
	return auth.Respond(w, http.StatusOK, struct {
		Tasks []Task `json:"tasks"`
		Next  string `json:"next,omitempty"`
	}{list, page.Next})
}

func showTask(w http.ResponseWriter, r *http.Request, t board.Task) error {
	total, err := t.Usage(r.Context())
	if err != nil {
		return err
	}
	described := describe(t.Task)
	described.Usage, described.Timeline = &total.Usage, t.Timeline
	return auth.Respond(w, http.StatusOK, described)
}

func showEvents(w http.ResponseWriter, r *http.Request, t board.Task) error {
	const page = 200
	after, err := board.Number(r.URL.Query(), "after", 0, 0, math.MaxInt64)
	if err != nil {
		return err
	}
	events, err := t.Events(r.Context(), after, page)
	if err != nil {
		return err
	}
	return auth.Respond(w, http.StatusOK, struct {
		Events []store.Event `json:"events"`
	}{array(events)})
}

func showPatch(w http.ResponseWriter, r *http.Request, t board.Task) error {
	patch, err := t.Patch(r.Context())
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = w.Write(patch) // a client that has left needs no answer
	return nil
}

// act does something to a task, and answers with the task as it then is.
func (a boardAPI) act(do func(board.Task, context.Context) error) func(http.ResponseWriter, *http.Request, board.Task) error {
	return func(w http.ResponseWriter, r *http.Request, t board.Task) error {
		if err := do(t, r.Context()); err != nil {
			return err
		}
		return a.board.WithTask(showTask)(w, r)
	}
}

func (a boardAPI) deliveries(w http.ResponseWriter, r *http.Request) error {
	page, err := a.board.Deliveries(r.Context(), r.URL.Query())
	if err != nil {
		return err
	}
	return auth.Respond(w, http.StatusOK, struct {
		Deliveries []inbox.Delivery `json:"deliveries"`
		Next       string           `json:"next,omitempty"`
	}{array(page.Items), page.Next})
}

func (a boardAPI) delivery(w http.ResponseWriter, r *http.Request) error {
	delivery, err := a.board.Delivery(r.Context(), r.PathValue("guid"))
	if err != nil {
		return err
	}
	return auth.Respond(w, http.StatusOK, delivery)
}
