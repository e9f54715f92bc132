package auth

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/app/web/ui"
)

// CallbackPath is where GitHub sends a person back to. The App's registration
// must list it, after the server's URL, among its callback URLs.
const CallbackPath = "/login/github/callback"

const (
	flowCookie = "moltenhub_sign_in"
	flowLife   = 10 * time.Minute
)

// GitHub is the App's way to its users.
type GitHub interface {
	AuthorizeURL(state, verifier string) string
	SignIn(ctx context.Context, code, verifier string) (login, token string, err error)
	Rights(ctx context.Context, token string) (map[int64]bool, error)
}

// Browsers read a backslash as a slash, and drop white space.
var localPath = regexp.MustCompile(`^/([\w?][!-\[\]-~]*)?$`)

// local returns next if it is a page of this server, else the first page.
func local(next string) string {
	const longest = 1000 // it has to fit a cookie
	if len(next) > longest || !localPath.MatchString(next) {
		return "/"
	}
	return next
}

func (g *Gate) showLogin(w http.ResponseWriter, r *http.Request) error {
	return g.renderLogin(w, r, http.StatusOK, r.URL.Query().Get("next"), "")
}

func (g *Gate) renderLogin(w http.ResponseWriter, r *http.Request, status int, next, complaint string) error {
	var withGitHub string
	if g.opts.GitHub != nil {
		// The flow's cookie must be set on the host that GitHub comes back to.
		withGitHub = g.opts.URL + "/login/github?" + url.Values{"next": {local(next)}}.Encode()
	}
	return ui.Render(w, r, status, loginPage(local(next), withGitHub, complaint))
}

// carriesToken reports whether a request is a link that logs the admin in. The
// health checks are no way in, since they are also on the port that GitHub reaches.
func carriesToken(r *http.Request, audience Audience) bool {
	isPage := r.URL.Path == "/login" || audience != Anyone && !strings.HasPrefix(r.URL.Path, "/api/")
	return r.Method == http.MethodGet && isPage && r.URL.Query().Has("token")
}

// followLink takes the token out of the address, and so out of the history.
func (g *Gate) followLink(w http.ResponseWriter, r *http.Request) error {
	next, query := *r.URL, r.URL.Query()
	token := query.Get("token")
	query.Del("token")
	next.RawQuery = query.Encode()
	if next.Path == "/login" {
		return g.logInAdmin(w, r, token, query.Get("next"))
	}
	return g.logInAdmin(w, r, token, next.RequestURI())
}

func (g *Gate) submitToken(w http.ResponseWriter, r *http.Request) error {
	return g.logInAdmin(w, r, r.PostFormValue("token"), r.PostFormValue("next"))
}

func (g *Gate) logInAdmin(w http.ResponseWriter, r *http.Request, token, next string) error {
	if !g.same(strings.TrimSpace(token), g.opts.AdminToken) {
		zerolog.Ctx(r.Context()).Warn().Str("from", r.RemoteAddr).Msg("a wrong admin token was given")
		return g.renderLogin(w, r, http.StatusUnauthorized, next, "That is not the admin token.")
	}
	if err := g.begin(w, r, "", ""); err != nil {
		return err
	}
	http.Redirect(w, r, local(next), http.StatusSeeOther)
	return nil
}

// leaveForGitHub starts the OAuth flow. Its state and its PKCE verifier stay in
// a cookie, so only this browser can finish it and a stranger causes no write.
func (g *Gate) leaveForGitHub(w http.ResponseWriter, r *http.Request) error {
	if g.opts.GitHub == nil {
		return ErrNotFound
	}
	state, verifier := rand.Text(), rand.Text()+rand.Text()
	flow := url.Values{"state": {state}, "verifier": {verifier}, "next": {local(r.URL.Query().Get("next"))}}
	g.setCookie(w, r, flowCookie, flow.Encode(), flowLife)
	http.Redirect(w, r, g.opts.GitHub.AuthorizeURL(state, verifier), http.StatusSeeOther)
	return nil
}

func (g *Gate) returnFromGitHub(w http.ResponseWriter, r *http.Request) error {
	if g.opts.GitHub == nil {
		return ErrNotFound
	}
	var flow url.Values
	if cookie, err := r.Cookie(flowCookie); err == nil {
		flow, _ = url.ParseQuery(cookie.Value) // a damaged one has no state
	}
	answer := r.URL.Query()
	if flow.Get("state") == "" || !g.same(flow.Get("state"), answer.Get("state")) {
		return g.renderLogin(w, r, http.StatusBadRequest, "/", "This sign-in has expired, or began in another browser. Try again.")
	}
	g.setCookie(w, r, flowCookie, "", -time.Second)
	if answer.Get("code") == "" {
		return g.renderLogin(w, r, http.StatusForbidden, flow.Get("next"), "The sign-in was not approved on GitHub.")
	}
	login, token, err := g.opts.GitHub.SignIn(r.Context(), answer.Get("code"), flow.Get("verifier"))
	if err != nil {
		return err
	}
	if login == "" { // which would be stored as the admin
		return Refuse(http.StatusBadGateway, "GitHub did not say who signed in.")
	}
	if err := g.begin(w, r, login, token); err != nil {
		return err
	}
	zerolog.Ctx(r.Context()).Info().Str("login", login).Msg("signed in")
	http.Redirect(w, r, local(flow.Get("next")), http.StatusSeeOther)
	return nil
}

func (g *Gate) logOut(w http.ResponseWriter, r *http.Request) error {
	if cookie, err := r.Cookie(sessionCookie); err == nil {
		if err := g.end(r.Context(), cookie.Value); err != nil {
			return err
		}
	}
	g.setCookie(w, r, sessionCookie, "", -time.Second)
	http.Redirect(w, r, "/login", http.StatusSeeOther)
	return nil
}
