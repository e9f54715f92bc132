// Package api serves the JSON API and the health checks.
package api

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/handlers/inbox"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

const pageSize = 100

// Options are what the API needs.
type Options struct {
	AdminToken string
	Store      *store.Store
	Deliveries interface {
		Delivery(ctx context.Context, guid string) (inbox.Delivery, error)
	}
	// Ready returns why the server cannot take work, if it cannot.
	Ready func(context.Context) error
}

// Register adds the routes to mux.
func Register(mux *http.ServeMux, o Options) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { respond(w, http.StatusOK, outcome{OK: true}) })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if o.Ready(r.Context()) != nil {
			respond(w, http.StatusServiceUnavailable, outcome{Error: "the server is stopping, or its database does not answer"})
			return
		}
		respond(w, http.StatusOK, outcome{OK: true})
	})
	mux.Handle("GET /api/tasks", o.guard(o.tasks))
	mux.Handle("GET /api/tasks/{id}", o.guard(o.task))
	mux.Handle("GET /api/tasks/{id}/patch", o.guard(o.patch))
	mux.Handle("GET /api/deliveries/{guid}", o.guard(o.delivery))
}

type outcome struct {
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
}

// guard lets only the admin through, and answers for a handler that fails.
func (o Options) guard(handle func(http.ResponseWriter, *http.Request) error) http.Handler {
	want := sha256.Sum256([]byte(o.AdminToken))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if got := sha256.Sum256([]byte(token)); !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			respond(w, http.StatusUnauthorized, outcome{Error: "send the admin token as a bearer token"})
			return
		}
		switch err := handle(w, r); {
		case errors.Is(err, store.ErrNotFound), errors.Is(err, inbox.ErrNotFound):
			respond(w, http.StatusNotFound, outcome{Error: "not found"})
		case err != nil:
			zerolog.Ctx(r.Context()).Error().Err(err).Str("route", r.Pattern).Msg("a request failed")
			respond(w, http.StatusInternalServerError, outcome{Error: "the server's log has the cause"})
		}
	})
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
