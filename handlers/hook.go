package handlers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	gogithub "github.com/google/go-github/v66/github"
	"github.com/palantir/go-githubapp/githubapp"
	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/handlers/event"
	"github.com/moltenhub-app/moltenhub/handlers/inbox"
)

// maxBody is the largest payload that GitHub sends.
const maxBody = 25 << 20

// Hook returns the handler for POST /api/github/hook. It answers 200 once a
// delivery is stored, and 202 to one that needs no action.
func (h *Handlers) Hook(queue inbox.Waker) http.Handler {
	door := intake{h, queue}
	dispatcher := githubapp.NewEventDispatcher([]githubapp.EventHandler{door}, h.secret,
		githubapp.WithErrorCallback(refuse), githubapp.WithResponseCallback(door.acknowledge))

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The dispatcher logs every delivery; the worker logs those that matter.
		if log := zerolog.Ctx(r.Context()); log.GetLevel() == zerolog.InfoLevel {
			r = r.WithContext(log.Level(zerolog.WarnLevel).WithContext(r.Context()))
		}
		if err := checkHeaders(r); err != nil {
			refuse(w, r, githubapp.ValidationError{Cause: err})
			return
		}
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		dispatcher.ServeHTTP(w, r)
	})
}

// checkHeaders refuses what the dispatcher would let through.
func checkHeaders(r *http.Request) error {
	switch {
	case r.ContentLength > maxBody:
		return &http.MaxBytesError{Limit: maxBody}
	case !strings.HasPrefix(r.Header.Get(gogithub.SHA256SignatureHeader), "sha256="):
		return errors.New("no SHA-256 signature in X-Hub-Signature-256: give the App a webhook secret")
	case !inbox.ValidName(gogithub.DeliveryID(r)):
		return errors.New("no delivery id in X-GitHub-Delivery")
	case !inbox.ValidName(gogithub.WebHookType(r)):
		return errors.New("no event name in X-GitHub-Event")
	}
	return nil
}

func refuse(w http.ResponseWriter, r *http.Request, err error) {
	invalid, ok := errors.AsType[githubapp.ValidationError](err)
	if !ok {
		githubapp.DefaultErrorCallback(w, r, err)
		return
	}
	status, cause := http.StatusBadRequest, invalid.Cause.Error()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](invalid.Cause); tooLarge {
		status, cause = http.StatusRequestEntityTooLarge, "the payload is over 25 MB"
	}
	zerolog.Ctx(r.Context()).Warn().Msgf("webhook refused: %.200s", cause)
	http.Error(w, cause, status)
}

// intake is the dispatcher's handler for every event. It runs before the
// response, so it does no more than screen and store.
type intake struct {
	*Handlers
	queue inbox.Waker
}

func (intake) Handles() []string { return event.Names() }

func (in intake) Handle(ctx context.Context, name, guid string, payload []byte) error {
	verdict, err := event.Screen(name, payload)
	if err != nil {
		return githubapp.ValidationError{Cause: err}
	}
	stored, err := in.take(ctx, verdict, inbox.Message{GUID: guid, Event: name, Payload: payload, ReceivedAt: time.Now()})
	if !stored {
		githubapp.SetResponder(ctx, accepted)
	}
	return err
}

// take stores a delivery that matters, and notes one that does not.
func (in intake) take(ctx context.Context, verdict event.Screening, m inbox.Message) (stored bool, err error) {
	if verdict.Head != "" {
		watched, err := in.runner.Watching(ctx, verdict.Repo, verdict.Head)
		if err != nil {
			return false, fmt.Errorf("look for a task that watches the commit: %w", err)
		}
		if !watched {
			verdict.Dropped = "no task is watching this commit"
		}
	}
	if verdict.Dropped != "" {
		in.inbox.Note(m, ignored(verdict.Dropped))
		return false, nil
	}
	m.Urgent = verdict.Urgent
	return true, in.inbox.Store(ctx, in.queue, verdict.Stream, m)
}

func (in intake) acknowledge(w http.ResponseWriter, r *http.Request, name string, handled bool) {
	if !handled {
		reason := event.Unused
		if name == "ping" {
			reason = "GitHub is testing the webhook"
		}
		in.inbox.Note(inbox.Message{GUID: gogithub.DeliveryID(r), Event: name, ReceivedAt: time.Now()}, ignored(reason))
	}
	githubapp.DefaultResponseCallback(w, r, name, handled)
}

func accepted(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) }
