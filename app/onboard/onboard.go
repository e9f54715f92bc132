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
	"github.com/moltenhub-app/moltenhub/runner/agent"
	"github.com/moltenhub-app/moltenhub/runner/database"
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
	DB      *database.DB
	Fleet   *fleet.Fleet
	Getenv  func(string) string
	// UseKey hands a new model key to the running server.
	UseKey func(variable, key string)
	// Registered is called once, when a new App's credentials are stored, by any node.
	Registered func()
}

type pages struct {
	Options
	lifetime context.Context

	mu         sync.Mutex // guards the model key in Patient, the stored values, and these:
	storedKey  string     // as last seen
	registered bool

	finishing sync.Mutex // a reloaded page waits for the registration that it began
}

// Page is the set-up page of one node.
type Page struct{ pages *pages }

// New returns the page. Its streams close when ctx ends.
func New(ctx context.Context, opts Options) Page {
	variable, _ := opts.Patient.Config.ModelKey()
	return Page{&pages{Options: opts, lifetime: ctx, storedKey: opts.Patient.Config.Stored.Keys[variable], registered: opts.App != nil}}
}

// CatchUp puts to use what the page was given on other nodes.
func (page Page) CatchUp(ctx context.Context) error {
	_, err := page.pages.catchUp(ctx)
	return err
}

func (p *pages) catchUp(ctx context.Context) (config.Stored, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	stored, err := p.Patient.Config.ReadStored(ctx, p.DB)
	if err != nil {
		return stored, err
	}
	variable, _ := p.Patient.Config.ModelKey()
	if key := stored.Keys[variable]; key != p.storedKey && strings.TrimSpace(p.Getenv(variable)) == "" {
		p.storedKey = key
		p.Patient.Config.UseModelKey(key)
		p.UseKey(variable, key)
		zerolog.Ctx(ctx).Info().Msg("the model key was replaced")
	}
	if !p.registered && stored.App.ID != 0 {
		p.registered = true
		p.Registered()
	}
	return stored, nil
}

// store changes the stored values and puts them to use.
func (p *pages) store(ctx context.Context, change func(*config.Stored)) error {
	p.mu.Lock()
	err := p.Patient.Config.ChangeStored(ctx, p.DB, change)
	p.mu.Unlock()
	if err == nil {
		_, err = p.catchUp(ctx)
	}
	return err
}

// Routes returns the page's routes.
func (page Page) Routes() []auth.Route {
	p := page.pages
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
	HasLogin     bool // to a subscription, which the default harness uses in place of a key
	KeyComplaint string
	Progress     progress
}

func (v view) canCallModel() bool { return v.HasKey || v.HasLogin }

func (v view) usesCodex() bool { return v.Config.Harnesses()[0] == agent.Codex }

func (p *pages) view(ctx context.Context) view {
	v := view{Config: p.patient().Config, HasApp: p.App != nil}
	variable, key := v.Config.ModelKey()
	v.KeyVariable, v.HasKey, v.KeyIsFixed = variable, key != "", strings.TrimSpace(p.Getenv(variable)) != ""
	v.Form.Members = len(v.Config.Limits.Teams) > 0
	if v.HasApp && v.usesCodex() {
		status, _ := p.Patient.LoginStatus(ctx, v.Config) // the checks report a login that cannot be read
		v.HasLogin = status.SignedIn && status.Rejection == nil
	}
	return v
}

func (p *pages) show(w http.ResponseWriter, r *http.Request) error {
	stored, err := p.catchUp(r.Context())
	if err != nil {
		return err
	}
	if p.App == nil && stored.App.ID != 0 { // the whole server is taking over
		http.Redirect(w, r, Path, http.StatusSeeOther)
		return nil
	}
	v := p.view(r.Context())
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
	v, key := p.view(r.Context()), strings.TrimSpace(r.PostFormValue("key"))
	switch {
	case v.KeyIsFixed:
		return auth.Refuse(http.StatusConflict, "%s is set, and wins over a stored key. Change or unset it, and restart.", v.KeyVariable)
	case key == "" || len(key) > longest || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		v.KeyComplaint = "That is not a key. Paste it by itself, without spaces or line breaks."
		return ui.Render(w, r, http.StatusUnprocessableEntity, setupPage(v))
	}
	if err := p.store(r.Context(), func(s *config.Stored) { s.Keys[v.KeyVariable] = key }); err != nil {
		return err
	}
	http.Redirect(w, r, Path, http.StatusSeeOther)
	return nil
}
