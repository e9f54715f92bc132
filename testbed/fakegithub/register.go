package fakegithub

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"html/template"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

// Manifest is what an App is registered from.
type Manifest struct {
	Name           string               `json:"name"`
	URL            string               `json:"url"`
	Public         bool                 `json:"public"`
	HookAttributes struct{ URL string } `json:"hook_attributes"`
	RedirectURL    string               `json:"redirect_url"`
	CallbackURLs   []string             `json:"callback_urls"`
	SetupURL       string               `json:"setup_url"`
	Events         []string             `json:"default_events"`
	Permissions    map[string]string    `json:"default_permissions"`
}

// registration is the state of the manifest flow.
type registration struct {
	manifest    Manifest
	state, code string
	earlier     int // deliveries from before the App existed
}

// Unregister takes the fake back to before the App was installed, for a story
// that creates and installs it through GitHub's pages.
func (s *Server) Unregister() {
	defer s.write()()
	s.installation.deleted, s.registration.earlier = true, len(s.Webhooks.Deliveries())
}

// Manifest returns the last manifest that was accepted. Deliveries do not go to
// its hook's URL but to the one given to SetWebhookURL, as through a tunnel.
func (s *Server) Manifest() Manifest {
	defer s.read()()
	return s.registration.manifest
}

var confirmation = template.Must(template.New("").Parse(`<!DOCTYPE html>
<title>GitHub</title><link rel="icon" href="data:,">
<form method="post" action="{{.Action}}"><button>{{.Label}}</button></form>`))

// serveRegistration answers the pages on which an App is created and
// installed, and reports whether the request was for one.
func (s *Server) serveRegistration(w http.ResponseWriter, r *http.Request) bool {
	defer s.write()()
	confirm := func(action, label string) {
		s.check(confirmation.Execute(w, struct{ Action, Label string }{action, label}))
	}
	flow, install := &s.registration, "/apps/"+Slug+"/installations/new"
	switch r.Method + " " + strings.ToLower(r.URL.Path) {
	case "POST /settings/apps/new", "POST /organizations/" + strings.ToLower(s.Org.Login) + "/settings/apps/new":
		manifest, err := parseManifest(r.PostFormValue("manifest"))
		if err != nil {
			http.Error(w, "Invalid GitHub App configuration: "+err.Error(), http.StatusUnprocessableEntity)
			break
		}
		flow.manifest, flow.state = manifest, r.URL.Query().Get("state")
		confirm("/settings/apps", "Create GitHub App")
	case "POST /settings/apps":
		flow.code = rand.Text()
		s.installation.permissions, s.oauth.callbacks = maps.Clone(flow.manifest.Permissions), flow.manifest.CallbackURLs
		http.Redirect(w, r, flow.manifest.RedirectURL+"?"+url.Values{"code": {flow.code}, "state": {flow.state}}.Encode(), http.StatusFound)
	case "GET " + install:
		confirm(install, "Install")
	case "POST " + install:
		s.installation.deleted = false
		s.emitInstallation("installation", s.account("owner", "User"), wire.InstallationEvent{Action: "created", Repositories: each(s.installed(), (*Repo).nameJSON)})
		query := url.Values{"installation_id": {strconv.FormatInt(s.InstallationID, 10)}, "setup_action": {"install"}}
		http.Redirect(w, r, flow.manifest.SetupURL+"?"+query.Encode(), http.StatusFound)
	default:
		return false
	}
	return true
}

func parseManifest(text string) (m Manifest, err error) {
	if err := json.Unmarshal([]byte(text), &m); err != nil {
		return m, err
	}
	hook, err := url.Parse(m.HookAttributes.URL)
	switch {
	case m.URL == "" || m.RedirectURL == "":
		return m, errors.New("url or redirect_url wasn't supplied")
	case len(m.Name) > 34:
		return m, errors.New("name is too long")
	case err != nil || hook.Host == "" || hook.Hostname() == "localhost" || net.ParseIP(hook.Hostname()).IsLoopback():
		return m, errors.New("hook url is not supported because it isn't reachable over the public Internet")
	}
	return m, nil
}

func convertManifest(c *call) reply {
	if c.PathValue("code") != c.s.registration.code {
		return notFound()
	}
	c.s.registration.code = ""
	return created(struct {
		wire.App
		ClientID      string `json:"client_id"`
		ClientSecret  string `json:"client_secret"`
		WebhookSecret string `json:"webhook_secret"`
		PEM           string `json:"pem"`
	}{c.s.appJSON(c.s.Bot), ClientID, ClientSecret, c.s.WebhookSecret, c.s.PrivateKey})
}
