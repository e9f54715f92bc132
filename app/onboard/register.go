package onboard

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/app/web/ui"
	"github.com/moltenhub-app/moltenhub/runner/github/webflow"
)

// flowLife is how long GitHub lets the manifest flow take.
const flowLife = time.Hour

// review checks the form, and shows what GitHub will be asked for.
func (p *pages) review(w http.ResponseWriter, r *http.Request) error {
	v := p.view(r.Context())
	if v.HasApp {
		return auth.Refuse(http.StatusConflict, "This server already has an App.")
	}
	v.Form = appForm{
		PublicURL: r.PostFormValue("public_url"), Organisation: r.PostFormValue("organisation"), WebURL: r.PostFormValue("web_url"),
		Workflows: r.PostFormValue("workflows") != "", Members: r.PostFormValue("members") != "",
	}
	plan, complaint := v.Form.plan(v.Config)
	if v.Complaint = complaint; complaint != "" {
		return ui.Render(w, r, http.StatusUnprocessableEntity, setupPage(v))
	}
	// GitHub must send the browser back to where it has its cookie. The Gate has checked Origin.
	manifest, err := plan.manifest(v.Config, cmp.Or(r.Header.Get("Origin"), "http://"+r.Host))
	if err != nil {
		return err
	}
	state := rand.Text()
	err = p.store(r.Context(), func(s *config.Stored) {
		maps.DeleteFunc(s.Registrations, func(_ string, begun config.Registration) bool { return time.Now().After(begun.Expires) })
		s.Registrations[state] = config.Registration{WebURL: plan.webURL, PublicURL: plan.publicURL, Expires: time.Now().Add(flowLife)}
	})
	if err != nil {
		return err
	}

	// A form's redirects count too: GitHub may send a visitor on to a single sign-on service.
	auth.AllowForms(w, plan.webURL, "https:")
	return ui.Render(w, r, http.StatusOK, reviewPage(plan.formURL()+"?"+url.Values{"state": {state}}.Encode(), manifest))
}

// finish stores the credentials of the App that GitHub has made.
func (p *pages) finish(w http.ResponseWriter, r *http.Request) error {
	p.finishing.Lock()
	defer p.finishing.Unlock()
	stored, err := p.catchUp(r.Context())
	if err != nil {
		return err
	}
	if p.App == nil && stored.App.ID == 0 { // else the page was reloaded
		begun, code := stored.Registrations[r.FormValue("state")], r.FormValue("code")
		if code == "" || time.Now().After(begun.Expires) {
			return auth.Refuse(http.StatusBadRequest, "This server did not start that registration, or an hour has passed. Start again at %s.", Path)
		}
		// GitHub shows the credentials once, so a browser that leaves must not lose them.
		if err := p.register(context.WithoutCancel(r.Context()), begun, code); err != nil {
			return err
		}
	}
	http.Redirect(w, r, Path, http.StatusSeeOther)
	return nil
}

func (p *pages) register(ctx context.Context, begun config.Registration, code string) error {
	where := p.patient().Config.GitHub
	where.WebURL = begun.WebURL
	app, err := webflow.Register(ctx, where, code)
	if err != nil {
		return err
	}
	if app.ID == 0 || app.PrivateKey == "" || app.WebhookSecret == "" {
		return auth.Refuse(http.StatusBadGateway, "GitHub sent no ID, private key or webhook secret for the App. Configure it by hand, as docs/install.md describes.")
	}
	zerolog.Ctx(ctx).Info().Int64("app", app.ID).Msg("the App was created")
	return p.store(ctx, func(s *config.Stored) {
		if s.App.ID == 0 { // nodes may already be serving one that was registered meanwhile
			s.App, s.WebURL, s.PublicURL, s.Registrations = app, begun.WebURL, begun.PublicURL, nil
		}
	})
}
