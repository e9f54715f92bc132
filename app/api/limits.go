package api

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/runner/desk"
	"github.com/moltenhub-app/moltenhub/runner/spend"
)

// Limits is what the routes for usage and the pause switch need.
type Limits interface {
	Ledger() *spend.Ledger
	Pause(context.Context) (desk.Pause, error)
	SetPause(ctx context.Context, on bool) error
}

// LimitRoutes returns the routes for usage, and the admin's for the pause switch.
func LimitRoutes(limits Limits) []auth.Route {
	o := limitsAPI{limits}
	return []auth.Route{
		{Pattern: "GET /api/usage", For: auth.SignedIn, Handle: withUsageQuery(o.usageByDay)},
		{Pattern: "GET /api/usage.csv", For: auth.SignedIn, Handle: withUsageQuery(o.usageCSV)},
		{Pattern: "GET /api/pause", Handle: o.pause},
		{Pattern: "PUT /api/pause", Handle: o.setPause},
	}
}

type limitsAPI struct{ limits Limits }

func withUsageQuery(handle func(http.ResponseWriter, *http.Request, spend.Query) error) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		values := r.URL.Query()
		q := spend.Query{Repository: values.Get("repository"), Repos: auth.ViewerOf(r.Context()).Repos()}
		for name, into := range map[string]*time.Time{"from": &q.From, "to": &q.To} {
			if values.Get(name) == "" {
				continue
			}
			var err error
			if *into, err = time.Parse(time.DateOnly, values.Get(name)); err != nil {
				return auth.Refuse(http.StatusBadRequest, "%s must be a day, written as YYYY-MM-DD.", name)
			}
		}
		return handle(w, r, q)
	}
}

func (o limitsAPI) usageByDay(w http.ResponseWriter, r *http.Request, q spend.Query) error {
	days, err := o.limits.Ledger().Days(r.Context(), q)
	if err != nil {
		return err
	}
	return auth.Respond(w, http.StatusOK, struct {
		Days []spend.Day `json:"days"`
	}{days})
}

func (o limitsAPI) usageCSV(w http.ResponseWriter, r *http.Request, q spend.Query) error {
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="usage.csv"`)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	return o.limits.Ledger().WriteCSV(r.Context(), w, q)
}

func (o limitsAPI) pause(w http.ResponseWriter, r *http.Request) error {
	pause, err := o.limits.Pause(r.Context())
	if err != nil {
		return err
	}
	return auth.Respond(w, http.StatusOK, struct {
		Paused bool `json:"paused"`
		desk.Pause
	}{pause.On(), pause})
}

func (o limitsAPI) setPause(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Paused *bool `json:"paused"`
	}
	if json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<10)).Decode(&body) != nil || body.Paused == nil {
		return auth.Refuse(http.StatusBadRequest, `Send {"paused": true} or {"paused": false}.`)
	}
	if err := o.limits.SetPause(r.Context(), *body.Paused); err != nil {
		return err
	}
	return o.pause(w, r)
}
