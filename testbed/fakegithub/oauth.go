package fakegithub

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

// The App's OAuth credentials.
const (
	ClientID     = "Iv23liFakeClientID"
	ClientSecret = "fake-client-secret-of-the-app"
)

const userTokenLifetime = 8 * time.Hour

// oauth is the state of signing in through the App.
type oauth struct {
	callbacks []string
	visitor   *User
	grants    map[string]grant // by code
	tokens    []*token
}

// grant is a person's agreement, until the App exchanges its code.
type grant struct {
	user                *User
	redirect, challenge string
}

// SetCallbackURLs registers where people may be sent back to after signing in.
func (s *Server) SetCallbackURLs(urls ...string) {
	defer s.write()()
	s.oauth.callbacks = urls
}

// Visit says who is at the browser. They agree when the App asks to sign them
// in; with nil, the request is declined.
func (s *Server) Visit(as *User) {
	defer s.write()()
	s.oauth.visitor = as
}

// RevokeAuthorization ends the tokens that a person gave the App.
func (s *Server) RevokeAuthorization(by *User) {
	defer s.write()()
	for _, t := range s.oauth.tokens {
		if t.user == by {
			t.revoke()
		}
	}
}

// serveOAuth answers a request of the sign-in flow, and reports whether it was one.
func (s *Server) serveOAuth(w http.ResponseWriter, r *http.Request) bool {
	switch r.Method + " " + r.URL.Path {
	case "GET /login/oauth/authorize":
		s.authorize(w, r)
	case "POST /login/oauth/access_token":
		s.exchangeCode(w, r)
	default:
		return false
	}
	return true
}

func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	defer s.write()()
	g := grant{s.oauth.visitor, r.FormValue("redirect_uri"), r.FormValue("code_challenge")}
	switch {
	case r.FormValue("client_id") != ClientID:
		http.NotFound(w, r)
		return
	case !slices.Contains(s.oauth.callbacks, g.redirect):
		http.Error(w, "The redirect_uri is not associated with this application.", http.StatusBadRequest)
		return
	case g.challenge != "" && r.FormValue("code_challenge_method") != "S256":
		http.Error(w, "Only the S256 challenge method is supported.", http.StatusBadRequest)
		return
	}
	answer := url.Values{"state": {r.FormValue("state")}}
	if g.user == nil {
		answer.Set("error", "access_denied")
	} else {
		if s.oauth.grants == nil {
			s.oauth.grants = map[string]grant{}
		}
		answer.Set("code", rand.Text())
		s.oauth.grants[answer.Get("code")] = g
	}
	http.Redirect(w, r, g.redirect+"?"+answer.Encode(), http.StatusFound)
}

// exchangeCode answers as GitHub does: with 200 even to refuse, and as a form
// unless JSON is asked for.
func (s *Server) exchangeCode(w http.ResponseWriter, r *http.Request) {
	defer s.write()()
	g, known := s.oauth.grants[r.FormValue("code")]
	delete(s.oauth.grants, r.FormValue("code"))
	proof := sha256.Sum256([]byte(r.FormValue("code_verifier")))
	answer := map[string]string{}
	switch {
	case r.FormValue("client_id") != ClientID || r.FormValue("client_secret") != ClientSecret:
		answer["error"] = "incorrect_client_credentials"
	case !known, g.challenge != "" && g.challenge != base64.RawURLEncoding.EncodeToString(proof[:]):
		answer["error"] = "bad_verification_code"
	case r.Form.Has("redirect_uri") && r.FormValue("redirect_uri") != g.redirect:
		answer["error"] = "redirect_uri_mismatch"
	default:
		secret := "ghu_" + (rand.Text() + rand.Text())[:36]
		s.tokens[secret] = &token{user: g.user, permissions: maps.Clone(s.installation.permissions), expires: time.Now().Add(s.skew + userTokenLifetime)}
		s.oauth.tokens = append(s.oauth.tokens, s.tokens[secret])
		answer["access_token"], answer["token_type"] = secret, "bearer"
	}
	if r.Header.Get("Accept") == "application/json" {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer)
		return
	}
	form := url.Values{}
	for name, value := range answer {
		form.Set(name, value)
	}
	w.Header().Set("Content-Type", "application/x-www-form-urlencoded; charset=utf-8")
	_, _ = w.Write([]byte(form.Encode()))
}

func listUserInstallations(c *call) reply {
	if !slices.Contains(c.s.oauth.tokens, c.token) {
		return refuse(http.StatusForbidden, "You must authenticate with an access token authorized to a GitHub App in order to list installations")
	}
	all := []wire.Installation{}
	if slices.ContainsFunc(c.s.installed(), c.token.covers) {
		all = append(all, c.s.installationJSON())
	}
	return ok(struct {
		TotalCount    int                 `json:"total_count"`
		Installations []wire.Installation `json:"installations"`
	}{len(all), page(c, all)})
}

func listUserRepos(c *call) reply {
	if !slices.Contains(c.s.oauth.tokens, c.token) {
		return refuse(http.StatusForbidden, inaccessible)
	}
	if c.id("installation_id") != c.s.InstallationID || c.s.installation.deleted {
		return notFound()
	}
	repos := where(c.s.installed(), c.token.covers)
	return ok(struct {
		TotalCount   int             `json:"total_count"`
		Repositories []permittedRepo `json:"repositories"`
	}{len(repos), each(page(c, repos), c.withPermissions)})
}
