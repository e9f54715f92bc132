// Package web is the dashboard: pages that are rendered on the server from a
// board.Board, and kept up to date by server-sent events.
//
// Each page has a Go file that gathers what it shows and a templ file that
// shows it. templ escapes all text; the one piece of raw HTML is the Markdown of
// words.go. After editing a templ file, run go generate ./app/web/ui.
package web

import (
	"context"
	"net/http"
	"net/url"

	"github.com/a-h/templ"
	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/app/board"
	"github.com/moltenhub-app/moltenhub/app/web/ui"
)

// Dashboard serves the pages.
type Dashboard struct {
	Board *board.Board
	// GitHubURL is the address of GitHub's pages, without a final slash.
	GitHubURL string
	// Studio, if there is one, stands above the list of tasks.
	Studio templ.Component
}

// Routes returns the pages and their streams. The streams close when life ends.
func (d *Dashboard) Routes(life context.Context) []auth.Route {
	route := func(pattern string, handle func(http.ResponseWriter, *http.Request) error) auth.Route {
		return auth.Route{Pattern: pattern, For: auth.SignedIn, Handle: handle}
	}
	return []auth.Route{
		route("GET /{$}", d.tasks),
		route("GET /live/tasks", stream(life, d.followTasks)),
		route("GET /tasks/{id}", d.Board.WithTask(d.overview)),
		route("GET /live/tasks/{id}", stream(life, d.followTask)),
		route("GET /tasks/{id}/diff", d.Board.WithTask(d.diff)),
		route("GET /tasks/{id}/transcript", d.Board.WithTask(d.transcript)),
		route("GET /tasks/{id}/transcript.txt", d.Board.WithTask(plainTranscript)),
		route("POST /tasks/{id}/stop", d.Board.WithTask(act(board.Task.Stop))),
		route("POST /tasks/{id}/retry", d.Board.WithTask(act(board.Task.Retry))),
		route("GET /deliveries", d.deliveries),
		route("GET /live/deliveries", stream(life, d.followDeliveries)),
		route("GET /repositories", d.repos),
		route("GET /repositories/{repo}", d.repo),
		route("GET /usage", d.usage),
	}
}

// stream makes a route's handler of a function that sends events.
func stream(life context.Context, follow func(*ui.Stream, *http.Request) error) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		events := ui.NewStream(w)
		err := follow(events, r.WithContext(ctx))
		if !events.Begun() {
			return err
		}
		// The page reconnects, and is then told the cause.
		zerolog.Ctx(ctx).Debug().Err(err).Str("route", r.Pattern).Msg("a stream ended")
		return nil
	}
}

// link returns path with the parameters of query that have a value, and with
// the names and values in set laid over them.
func link(path string, query url.Values, set ...string) string {
	kept := url.Values{}
	for name := range query {
		kept.Set(name, query.Get(name))
	}
	for i := 0; i < len(set); i += 2 {
		kept.Set(set[i], set[i+1])
	}
	for name := range kept {
		if kept.Get(name) == "" {
			kept.Del(name)
		}
	}
	return (&url.URL{Path: path, RawQuery: kept.Encode()}).String()
}
