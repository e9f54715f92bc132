// Package subscription is the admin's page for the Codex subscription login.
//
// A device login shows a code, which the account's owner enters at OpenAI. The
// node that showed it asks OpenAI until that has happened, whether or not the
// page stays open.
package subscription

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/app/web/ui"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/login"
)

const (
	// Path is the page's.
	Path = "/codex"
	// APIPath gives the login.Status, and takes the auth.json of a CODEX_HOME by PUT.
	APIPath = "/api/codex/login"

	livePath = "/live/codex"
)

// Tasks changes the login, and lets the tasks that wait for one go on.
type Tasks interface {
	SignIn(ctx context.Context, tokens login.Tokens) error
	SignOut(ctx context.Context) error
}

type page struct {
	keeper *login.Keeper
	tasks  Tasks
	life   context.Context

	mu      sync.Mutex
	attempt attempt
}

// attempt is the latest device login.
type attempt struct {
	device  login.Device // zero once it has ended
	problem string
	cancel  context.CancelFunc
}

// Routes returns the page and its API, for the admin. A device login ends when life does.
func Routes(life context.Context, keeper *login.Keeper, tasks Tasks) []auth.Route {
	p := &page{keeper: keeper, tasks: tasks, life: life}
	return []auth.Route{
		{Pattern: "GET " + Path, Handle: p.show},
		{Pattern: "GET " + livePath, Handle: p.follow},
		{Pattern: "POST " + Path + "/device", Handle: p.begin},
		{Pattern: "POST " + Path + "/forget", Handle: p.forget},
		{Pattern: "GET " + APIPath, Handle: p.status},
		{Pattern: "PUT " + APIPath, Handle: p.take},
	}
}

type view struct {
	login.Status
	attempt
}

func (p *page) view(ctx context.Context) (view, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	status, err := p.keeper.Status(ctx)
	return view{status, p.attempt}, err
}

func (p *page) show(w http.ResponseWriter, r *http.Request) error {
	v, err := p.view(r.Context())
	if err != nil {
		return err
	}
	return ui.Render(w, r, http.StatusOK, codexPage(v))
}

// follow looks each second, since another node may change the login.
func (p *page) follow(w http.ResponseWriter, r *http.Request) error {
	for events := ui.NewStream(w); ; {
		v, err := p.view(r.Context())
		if err == nil {
			err = events.Patch(r.Context(), state(v))
		}
		if err != nil && !events.Begun() {
			return err
		}
		// After an error the next look may succeed, and a page that has left ends the context.
		select {
		case <-time.After(time.Second):
		case <-r.Context().Done():
			return nil
		case <-p.life.Done():
			return nil
		}
	}
}

func (p *page) begin(w http.ResponseWriter, r *http.Request) error {
	device, err := p.keeper.BeginDevice(r.Context())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(p.life)
	p.replace(attempt{device: device, cancel: cancel})
	go p.await(ctx, device)
	http.Redirect(w, r, Path, http.StatusSeeOther)
	return nil
}

func (p *page) await(ctx context.Context, device login.Device) {
	tokens, err := p.keeper.AwaitDevice(ctx, device)
	p.mu.Lock()
	defer p.mu.Unlock()
	if ctx.Err() != nil { // it has been replaced
		return
	}
	defer p.attempt.cancel()
	if p.attempt = (attempt{}); err == nil {
		err = p.tasks.SignIn(ctx, tokens)
	}
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the Codex sign-in failed")
		f := failure.Of(err)
		p.attempt.problem = f.Public()
	}
}

// replace ends the device login that is under way, if any.
func (p *page) replace(next attempt) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.attempt.cancel != nil {
		p.attempt.cancel()
	}
	p.attempt = next
}

func (p *page) forget(w http.ResponseWriter, r *http.Request) error {
	p.replace(attempt{})
	if err := p.tasks.SignOut(r.Context()); err != nil {
		return err
	}
	http.Redirect(w, r, Path, http.StatusSeeOther)
	return nil
}

func (p *page) take(w http.ResponseWriter, r *http.Request) error {
	var tokens login.Tokens
	data, err := io.ReadAll(r.Body) // the gate bounds it
	if err == nil {
		tokens, err = login.ParseAuthFile(data)
	}
	if err != nil {
		return auth.Refuse(http.StatusBadRequest, "The body must be Codex's auth.json: %v.", err)
	}
	p.replace(attempt{})
	if err := p.tasks.SignIn(r.Context(), tokens); err != nil {
		return err
	}
	return p.status(w, r)
}

func (p *page) status(w http.ResponseWriter, r *http.Request) error {
	status, err := p.keeper.Status(r.Context())
	if err != nil {
		return err
	}
	return auth.Respond(w, http.StatusOK, status)
}
