// Package auth stands between the network and every page and API route.
//
// A [Route] says who may use it, and the [Gate] lets nobody else reach its
// handler. The Gate also refuses cross-site requests, sets the security
// headers, and turns a handler's error into a page or into JSON.
//
// There are two kinds of [Viewer]. The admin holds the admin token, and sends
// it as a bearer token, or once, in a form or as ?token= on any page, in
// exchange for a cookie. A person signs in with GitHub, and has the rights that
// GitHub reports for them.
package auth

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/moltenhub-app/moltenhub/app/web/ui"
	"github.com/moltenhub-app/moltenhub/runner/store"
)

// maxBody is far more than a form or most API calls need.
const maxBody = 1 << 20

// Audience is who may use a route.
type Audience int

// The audiences. The narrowest is the default.
const (
	AdminOnly Audience = iota
	SignedIn           // the handler must keep to what [ViewerOf] may see
	Anyone
)

// Route is one entry of the route table.
type Route struct {
	Pattern string // as for http.ServeMux
	For     Audience
	// Handle answers the request, or returns an error and writes nothing. A
	// [Refusal] is shown; of any other error, only the log has the cause.
	Handle func(http.ResponseWriter, *http.Request) error
	// MaxBody is the most bytes that Handle can read, if 1 MiB is too few.
	MaxBody int64
}

// Plain makes a route's handler of one that cannot fail.
func Plain(h http.Handler) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		h.ServeHTTP(w, r)
		return nil
	}
}

// Respond answers with JSON. It returns nil, for a handler to end with: a client
// that has left needs no answer.
func Respond(w http.ResponseWriter, status int, body any) error {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
	return nil
}

// Options configure a Gate.
type Options struct {
	AdminToken string
	Store      *store.Store // keeps the sessions
	// URL is where browsers reach the pages, if that is known.
	URL string
	// GitHub signs people in. Without it there is only the admin.
	GitHub GitHub
	// Recheck is how long GitHub's word on a person's rights holds.
	Recheck time.Duration
}

// Gate guards routes.
type Gate struct {
	opts     Options
	home     *url.URL
	origins  *http.CrossOriginProtection
	checking singleflight.Group
}

// New returns a Gate.
func New(opts Options) (*Gate, error) {
	if opts.AdminToken == "" {
		return nil, errors.New("the admin token is empty")
	}
	home, err := url.Parse(opts.URL)
	if err != nil {
		return nil, err
	}
	g := &Gate{opts: opts, home: home, origins: http.NewCrossOriginProtection()}
	if home.Host != "" { // a proxy may pass on another Host
		err = g.origins.AddTrustedOrigin(home.Scheme + "://" + home.Host)
	}
	return g, err
}

// Routes returns the routes that logging in takes.
func (g *Gate) Routes() []Route {
	return []Route{
		{Pattern: "GET /assets/{name}", For: Anyone, Handle: Plain(ui.Assets())},
		{Pattern: "GET /login", For: Anyone, Handle: g.showLogin},
		{Pattern: "POST /login", For: Anyone, Handle: g.submitToken},
		{Pattern: "GET /login/github", For: Anyone, Handle: g.leaveForGitHub},
		{Pattern: "GET " + CallbackPath, For: Anyone, Handle: g.returnFromGitHub},
		{Pattern: "POST /logout", For: Anyone, Handle: g.logOut},
	}
}

// Handler serves the Gate's own routes and the given ones.
func (g *Gate) Handler(routes ...Route) http.Handler {
	unknown := Route{Pattern: "/", For: SignedIn, Handle: func(http.ResponseWriter, *http.Request) error { return ErrNotFound }}
	mux := http.NewServeMux()
	for _, route := range slices.Concat(g.Routes(), routes, []Route{unknown}) {
		mux.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) {
			harden(w)
			r.Body = http.MaxBytesReader(w, r.Body, max(maxBody, route.MaxBody))
			r, err := g.admit(r, route.For)
			switch {
			case carriesToken(r, route.For):
				err = g.followLink(w, r)
			case err == nil:
				err = route.Handle(w, r)
			}
			if err != nil {
				fail(w, r, err)
			}
		})
	}
	return mux
}

// admit returns the request with its viewer, and why it may not go on.
func (g *Gate) admit(r *http.Request, audience Audience) (*http.Request, error) {
	if g.origins.Check(r) != nil {
		return r, Refuse(http.StatusForbidden, "This request came from another site.")
	}
	if audience == Anyone {
		return r, nil
	}
	viewer, err := g.identify(r)
	if err != nil {
		return r, err
	}
	ctx := context.WithValue(r.Context(), viewerKey{}, viewer)
	r = r.WithContext(ui.WithAccount(ctx, ui.Account{Name: viewer.Name(), Admin: viewer.Admin}))
	if audience == AdminOnly && !viewer.Admin {
		return r, Refuse(http.StatusForbidden, "Only the admin can see this.")
	}
	return r, nil
}

func harden(w http.ResponseWriter) {
	AllowForms(w)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("X-Content-Type-Options", "nosniff")
}

// AllowForms sets the content security policy so that a page's forms may lead
// to the given origins, besides this server. Nothing inline is ever allowed.
func AllowForms(w http.ResponseWriter, origins ...string) {
	const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; frame-ancestors 'none'; form-action 'self'"
	w.Header().Set("Content-Security-Policy", strings.Join(append([]string{policy}, origins...), " "))
}
