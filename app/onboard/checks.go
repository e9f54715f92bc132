package onboard

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/app/doctor"
	"github.com/moltenhub-app/moltenhub/app/web/ui"
	"github.com/moltenhub-app/moltenhub/runner/clock"
	"github.com/moltenhub-app/moltenhub/runner/fleet"
)

// lookEvery is the pause between two looks for the installation and its webhook.
const lookEvery = 2 * time.Second

// progress is the part of the page that changes by itself.
type progress struct {
	Results  []doctor.Result
	Examined bool // the doctor has finished
	Repos    []fleet.Repo
}

func (p progress) failures() (n int) {
	for _, result := range p.Results {
		if result.State == doctor.Fail {
			n++
		}
	}
	return n
}

// rows returns the results for the page: failures first, and all that passed
// under one name as one.
func (p progress) rows() []doctor.Result {
	var failed, others []doctor.Result
	for _, result := range p.Results {
		same := slices.IndexFunc(others, func(r doctor.Result) bool { return r.Name == result.Name && r.State == doctor.OK })
		switch {
		case result.State == doctor.Fail:
			failed = append(failed, result)
		case result.State == doctor.OK && same >= 0:
			others[same].Detail += "; " + result.Detail
		default:
			others = append(others, result)
		}
	}
	return append(failed, others...)
}

// examine passes on the doctor's results, as each is known.
func (p *pages) examine(ctx context.Context, live bool, see func(doctor.Result) error) error {
	for result := range doctor.Examine(ctx, p.patient(), live) {
		if p.App == nil && (result.Name == "github" || result.Name == "model") {
			continue // their steps are still to come
		}
		if err := see(result); err != nil {
			return err
		}
	}
	return nil
}

// look adds to the doctor's results what only a running server can tell.
// settled means that there is nothing left to wait for.
func (p *pages) look(ctx context.Context, results []doctor.Result) (_ progress, settled bool, err error) {
	now := progress{Results: results, Examined: true}
	if p.App == nil {
		return now, true, nil
	}
	if now.Repos, err = p.Fleet.List(ctx); err != nil {
		return now, false, err
	}
	webhook := p.webhook(ctx, len(now.Repos) > 0)
	now.Results = append(slices.Clip(results), webhook)
	return now, webhook.State == doctor.OK && len(now.Repos) > 0, nil
}

// webhook reads the newest entry of GitHub's delivery log.
func (p *pages) webhook(ctx context.Context, installed bool) doctor.Result {
	result := func(state doctor.State, format string, args ...any) doctor.Result {
		return doctor.Result{Name: "webhook", State: state, Detail: fmt.Sprintf(format, args...)}
	}
	for latest, err := range p.App.Attempts(ctx) {
		switch {
		case err != nil:
			return result(doctor.Fail, "%v", err)
		case latest.Answered:
			return result(doctor.OK, "GitHub's last delivery arrived")
		case latest.Event != "ping": // a new App's ping can come before its credentials do
			return result(doctor.Fail, "GitHub's last delivery did not arrive (%s); check the public URL, and the tunnel if there is one", latest.Outcome)
		}
		break
	}
	if installed {
		return result(doctor.Warn, "GitHub has delivered nothing lately")
	}
	return result(doctor.Warn, "the first delivery comes when the App is installed")
}

func (p *pages) streamChecks(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(p.lifetime, cancel)()
	stream := ui.NewStream(w)
	if err := p.follow(ctx, stream); !stream.Begun() {
		return err
	}
	return nil // a stream that broke is opened again by the page
}

func (p *pages) follow(ctx context.Context, stream *ui.Stream) error {
	var results []doctor.Result
	err := p.examine(ctx, false, func(result doctor.Result) error {
		results = append(results, result)
		return stream.Patch(ctx, checks(progress{Results: results}, p.App != nil))
	})
	for err == nil {
		now, settled, err := p.look(ctx, results)
		if err == nil {
			err = stream.Patch(ctx, changing(now, p.App != nil))
		}
		if err != nil {
			return err
		}
		if settled {
			return stream.End()
		}
		if err := clock.Sleep(ctx, lookEvery); err != nil {
			return err
		}
	}
	return err
}

// checkNow answers when all checks are done. It is the way to make a model
// call, which costs money, and to see the checks without scripts.
func (p *pages) checkNow(w http.ResponseWriter, r *http.Request) error {
	v := p.view(r.Context())
	var results []doctor.Result
	err := p.examine(r.Context(), v.canCallModel() && r.PostFormValue("live") != "", func(result doctor.Result) error {
		results = append(results, result)
		return nil
	})
	if err == nil {
		v.Progress, _, err = p.look(r.Context(), results)
	}
	if err != nil {
		return err
	}
	return ui.Render(w, r, http.StatusOK, setupPage(v))
}
