package api

import (
	"context"
	"net/http"

	"github.com/moltenhub-app/moltenhub/app/auth"
)

type outcome struct {
	OK bool `json:"ok"`
}

// Health returns the health checks. ready says why the server cannot take work,
// if it cannot.
func Health(ready func(context.Context) error) []auth.Route {
	return []auth.Route{
		{Pattern: "GET /healthz", For: auth.Anyone, Handle: func(w http.ResponseWriter, _ *http.Request) error {
			return auth.Respond(w, http.StatusOK, outcome{OK: true})
		}},
		{Pattern: "GET /readyz", For: auth.Anyone, Handle: func(w http.ResponseWriter, r *http.Request) error {
			if ready(r.Context()) != nil {
				return auth.Refuse(http.StatusServiceUnavailable, "The server is stopping, or its database does not answer.")
			}
			return auth.Respond(w, http.StatusOK, outcome{OK: true})
		}},
	}
}
