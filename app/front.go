package app

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/app/api"
	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/app/board"
	"github.com/moltenhub-app/moltenhub/app/metrics"
	"github.com/moltenhub-app/moltenhub/app/web"
	"github.com/moltenhub-app/moltenhub/handlers"
	"github.com/moltenhub-app/moltenhub/runner/fleet"
	"github.com/moltenhub-app/moltenhub/runner/github/webflow"
)

const (
	// recheckRights is how long someone who has lost access may go on reading.
	recheckRights = 5 * time.Minute
	metricsAge    = 10 * time.Second
)

// gate returns the guard of all routes. It needs no App: without one, only the
// admin can log in.
func (p *parts) gate() (*auth.Gate, error) {
	opts := auth.Options{AdminToken: p.config.AdminToken, Store: p.Store, URL: p.config.DashboardURL(), Recheck: recheckRights}
	if oauth := p.config.GitHub.OAuth; p.config.HasApp() && oauth.ClientID != "" && oauth.ClientSecret != "" && opts.URL != "" {
		people, err := webflow.NewPeople(p.config.GitHub, opts.URL+auth.CallbackPath)
		if err != nil {
			return nil, err
		}
		opts.GitHub = people
	}
	return auth.New(opts)
}

// frontDoor serves every route but the webhook: the health checks, the login,
// the dashboard, the API and the metrics.
type frontDoor struct {
	http.Handler
	metrics *metrics.Metrics
	table   []auth.Route
}

// front returns the front door, with the routes in more besides its own. When
// ctx ends, the server is no longer ready and its streams close.
func (p *parts) front(ctx context.Context, hooks *handlers.Handlers, more ...auth.Route) (*frontDoor, error) {
	gate, err := p.gate()
	if err != nil {
		return nil, exitError{err, exitConfig}
	}
	state := board.New(p.Store, p.runner, hooks.Inbox(), fleet.New(p.db))
	dashboard := &web.Dashboard{Board: state, GitHubURL: strings.TrimRight(p.config.GitHub.WebURL, "/")}
	studio := p.studio()
	if !p.config.Dashboard.Automatic {
		dashboard.Studio = studio.Panel()
	}
	more = append(studio.Routes(), more...)
	f := &frontDoor{metrics: metrics.New(p.Store, hooks.Inbox(), metricsAge)}
	f.table = slices.Concat(p.health(ctx), dashboard.Routes(ctx), api.Routes(state), api.LimitRoutes(p.runner), p.loginRoutes(ctx), []auth.Route{f.metrics.Route()}, more)
	f.Handler = f.metrics.Measure(gate.Handler(f.table...))
	return f, nil
}

func (p *parts) health(ctx context.Context) []auth.Route {
	return api.Health(func(request context.Context) error { return errors.Join(ctx.Err(), p.db.Ping(request)) })
}
