package app

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/app/api"
	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/handlers"
)

// recheckRights is how long someone who has lost access may go on reading.
const recheckRights = 5 * time.Minute

// gate returns the guard of all routes. It needs no App: without one, only the
// admin can log in.
func (p *parts) gate() (*auth.Gate, error) {
	opts := auth.Options{AdminToken: p.config.AdminToken, Store: p.Store, URL: p.config.DashboardURL(), Recheck: recheckRights}
	if oauth := p.config.GitHub.OAuth; p.config.HasApp() && oauth.ClientID != "" && oauth.ClientSecret != "" && opts.URL != "" {
		opts.GitHub = p.GitHub.People(oauth.ClientID, oauth.ClientSecret, opts.URL+auth.CallbackPath)
	}
	return auth.New(opts)
}

// front returns the handler of every route but the webhook: the health checks,
// the login, the dashboard, the API, the metrics, and the routes in more. When
// ctx ends, the server is no longer ready and its streams close.
func (p *parts) front(ctx context.Context, hooks *handlers.Handlers, more ...auth.Route) (http.Handler, error) {
	gate, err := p.gate()
	if err != nil {
		return nil, exitError{err, exitConfig}
	}
	health := api.Health(func(request context.Context) error { return errors.Join(ctx.Err(), p.db.Ping(request)) })
	return gate.Handler(slices.Concat(health, api.LimitRoutes(p.runner), api.Routes(api.Options{Store: p.Store, Deliveries: hooks}), more)...), nil
}
