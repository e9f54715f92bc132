// Package api serves the JSON API and the health checks.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/handlers/inbox"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

const pageSize = 100

// Options are what the API needs.
type Options struct {
	Store      *store.Store
	Deliveries interface {
		Delivery(ctx context.Context, guid string) (inbox.Delivery, error)
	}
}

// Routes returns the API.
func Routes(o Options) []auth.Route {
	route := func(pattern string, handle func(http.ResponseWriter, *http.Request) error) auth.Route {
		return auth.Route{Pattern: pattern, Handle: func(w http.ResponseWriter, r *http.Request) error {
			err := handle(w, r)
			if errors.Is(err, store.ErrNotFound) || errors.Is(err, inbox.ErrNotFound) {
				return auth.ErrNotFound
			}
			return err
		}}
	}
	return []auth.Route{
		route("GET /api/tasks", o.tasks),
		route("GET /api/tasks/{id}", o.task),
		route("GET /api/tasks/{id}/patch", o.patch),
		route("GET /api/deliveries/{guid}", o.delivery),
	}
}

func respond(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a client that has left needs no answer
}

func (o Options) tasks(w http.ResponseWriter, r *http.Request) error {
	tasks, err := o.Store.Tasks(r.Context(), task.Selector{}, pageSize)
	if err != nil {
		return err
	}
	list := make([]Task, len(tasks))
	for i, t := range tasks {
		list[i] = describe(t)
	}
	respond(w, http.StatusOK, struct {
		Tasks []Task `json:"tasks"`
	}{list})
	return nil
}

func (o Options) task(w http.ResponseWriter, r *http.Request) error {
	t, err := o.Store.Task(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	usage, err := o.Store.Usage(r.Context(), t.ID)
	if err != nil {
		return err
	}
	described := describe(t)
	described.Usage, described.Timeline = &usage, t.Timeline
	respond(w, http.StatusOK, described)
	return nil
}

func (o Options) patch(w http.ResponseWriter, r *http.Request) error {
	patch, err := o.Store.Artifact(r.Context(), r.PathValue("id"), store.Patch)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = w.Write(patch) // as in respond
	return nil
}

func (o Options) delivery(w http.ResponseWriter, r *http.Request) error {
	delivery, err := o.Deliveries.Delivery(r.Context(), r.PathValue("guid"))
	if err != nil {
		return err
	}
	respond(w, http.StatusOK, delivery)
	return nil
}
