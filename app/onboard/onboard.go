// Package onboard is the set-up page, which only the admin can use.
//
// On a server without an App it creates one through GitHub's manifest flow:
//
//	form → review → GitHub's page → back with a code → credentials stored
//
// The whole server then takes over and serves the same page, which goes on to
// take the model key, send the admin to install the App, and show the doctor's
// checks. The key can be replaced there at any time.
package onboard

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/app/doctor"
	"github.com/moltenhub-app/moltenhub/app/web/ui"
	"github.com/moltenhub-app/moltenhub/runner/fleet"
	"github.com/moltenhub-app/moltenhub/runner/github"
)

// The paths that an App's registration refers to.
const (
	Path       = "/setup"
	HookPath   = "/api/github/hook"
	returnPath = Path + "/app/created"
)

// Options are the page's parts.
type Options struct {
	Patient doctor.Patient // holds the settings
	App     *github.Client // nil until there is one
	Fleet   *fleet.Fleet
	Getenv  func(string) string
	// UseKey hands a new model key to the running server.
	UseKey func(variable, key string)
	// Registered is called once, when a new App's credentials are stored.
	Registered func()
}

type pages struct {
	Options
	lifetime context.Context

	mu         sync.Mutex // guards the model key in Patient, the stored file, and these:
	flows      map[string]flow
	registered bool
}

// Routes returns the page's routes. Its streams close when ctx ends.
func Routes(ctx context.Context, opts Options) []auth.Route {
	p := &pages{Options: opts, lifetime: ctx, flows: map[string]flow{}, registered: opts.App != nil}
	return []auth.Route{
		{Pattern: "GET " + Path, Handle: p.show},
		{Pattern: "POST " + Path + "/app", Handle: p.review},
		{Pattern: "GET " + returnPath, Handle: p.finish},
		{Pattern: "POST " + Path + "/key", Handle: p.replaceKey},
		{Pattern: "GET " + Path + "/install", Handle: p.install},
		{Pattern: "GET " + Path + "/checks", Handle: p.streamChecks},
		{Pattern: "POST " + Path + "/checks", Handle: p.checkNow},
	}
}

func (p *pages) patient() doctor.Patient {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.Patient
}

// view is what the page shows.
type view struct {
	Config       config.Config
	HasApp       bool
	Form         appForm
	Complaint    string // about Form
	KeyVariable  string
	HasKey       bool
	KeyIsFixed   bool // by the environment
	KeyComplaint string
	Progress     progress
}

func (p *pages) view() view {
	v := view{Config: p.patient().Config, HasApp: p.App != nil}
	variable, key := v.Config.ModelKey()
	v.KeyVariable, v.HasKey, v.KeyIsFixed = variable, key != "", strings.TrimSpace(p.Getenv(variable)) != ""
	v.Form.Members = len(v.Config.Limits.Teams) > 0
	return v
}

func (p *pages) show(w http.ResponseWriter, r *http.Request) (err error) {
	v := p.view()
	if v.Progress.Repos, err = p.Fleet.List(r.Context()); err != nil {
		return err
	}
	return ui.Render(w, r, http.StatusOK, setupPage(v))
}

func (p *pages) install(w http.ResponseWriter, r *http.Request) error {
	if p.App == nil {
		return auth.Refuse(http.StatusConflict, "Create the App first.")
	}
	address, err := p.App.InstallURL(r.Context())
	if err != nil {
		return err
	}
	http.Redirect(w, r, address, http.StatusSeeOther)
	return nil
}

func (p *pages) replaceKey(w http.ResponseWriter, r *http.Request) error {
	const longest = 4096
	v, key := p.view(), strings.TrimSpace(r.PostFormValue("key"))
	switch {
	case v.KeyIsFixed:
		return auth.Refuse(http.StatusConflict, "%s is set, and wins over a stored key. Change or unset it, and restart.", v.KeyVariable)
	case key == "" || len(key) > longest || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		v.KeyComplaint = "That is not a key. Paste it by itself, without spaces or line breaks."
		return ui.Render(w, r, http.StatusUnprocessableEntity, setupPage(v))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := config.Store(v.Config.DataDir, func(s *config.Stored) { s.Keys[v.KeyVariable] = key }); err != nil {
		return err
	}
	p.Patient.Config.UseModelKey(key)
	p.UseKey(v.KeyVariable, key)
	zerolog.Ctx(r.Context()).Info().Msg("the model key was replaced")
	http.Redirect(w, r, Path, http.StatusSeeOther)
	return nil
}
