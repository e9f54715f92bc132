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
	"github.com/moltenhub-app/moltenhub/runner/github"
)

// flowLife is how long GitHub lets the manifest flow take.
const flowLife = time.Hour

// flow is a registration that has left for GitHub. Its key is the state that
// GitHub sends back, which keeps a link from planting someone else's App.
type flow struct {
	plan
	expires time.Time
}

// review checks the form, and shows what GitHub will be asked for.
func (p *pages) review(w http.ResponseWriter, r *http.Request) error {
	v := p.view()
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
	p.mu.Lock()
	maps.DeleteFunc(p.flows, func(_ string, f flow) bool { return time.Now().After(f.expires) })
	p.flows[state] = flow{plan, time.Now().Add(flowLife)}
	p.mu.Unlock()

	// A form's redirects count too: GitHub may send a visitor on to a single sign-on service.
	auth.AllowForms(w, plan.webURL, "https:")
	return ui.Render(w, r, http.StatusOK, reviewPage(plan.formURL()+"?"+url.Values{"state": {state}}.Encode(), manifest))
}

// finish stores the credentials of the App that GitHub has made.
func (p *pages) finish(w http.ResponseWriter, r *http.Request) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.registered { // else the page was reloaded
		f, code := p.flows[r.FormValue("state")], r.FormValue("code")
		if code == "" || time.Now().After(f.expires) {
			return auth.Refuse(http.StatusBadRequest, "This server did not start that registration, or has restarted since, or an hour has passed. Start again at %s.", Path)
		}
		// GitHub shows the credentials once, so a browser that leaves must not lose them.
		if err := p.register(context.WithoutCancel(r.Context()), f.plan, code); err != nil {
			return err
		}
		p.registered = true
		p.Registered()
	}
	http.Redirect(w, r, Path, http.StatusSeeOther)
	return nil
}

func (p *pages) register(ctx context.Context, plan plan, code string) error {
	where := p.Patient.Config.GitHub
	where.WebURL = plan.webURL
	app, err := github.Register(ctx, where, code)
	if err != nil {
		return err
	}
	if app.ID == 0 || app.PrivateKey == "" || app.WebhookSecret == "" {
		return auth.Refuse(http.StatusBadGateway, "GitHub sent no ID, private key or webhook secret for the App. Configure it by hand, as docs/install.md describes.")
	}
	zerolog.Ctx(ctx).Info().Int64("app", app.ID).Msg("the App was created")
	return config.Store(p.Patient.Config.DataDir, func(s *config.Stored) { s.App, s.WebURL, s.PublicURL = app, plan.webURL, plan.publicURL })
}
