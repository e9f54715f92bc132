package handlers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	gogithub "github.com/google/go-github/v66/github"
	"github.com/palantir/go-githubapp/githubapp"
	"github.com/rs/zerolog"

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

func (intake) Handles() []string { return slices.Collect(maps.Keys(events)) }

func (in intake) Handle(ctx context.Context, event, guid string, payload []byte) error {
	arrived := time.Now()
	verdict, err := screen(event, payload)
	if err != nil {
		return githubapp.ValidationError{Cause: err}
	}
	if verdict.head != "" {
		watched, err := in.runner.Watching(ctx, verdict.repo, verdict.head)
		if err != nil {
			return fmt.Errorf("look for a task that watches the commit: %w", err)
		}
		if !watched {
			verdict = drop("no task is watching this commit")
		}
	}
	if verdict.dropped != "" {
		githubapp.SetResponder(ctx, func(w http.ResponseWriter, r *http.Request) { in.pass(w, r, payload, verdict.dropped) })
		return nil
	}
	// GitHub hangs up after ten seconds, and will not send the delivery again.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return in.inbox.Store(ctx, in.queue, verdict.stream, inbox.Message{GUID: guid, Event: event, Payload: payload, ReceivedAt: arrived, Urgent: verdict.urgent})
}

func (in intake) acknowledge(w http.ResponseWriter, r *http.Request, event string, handled bool) {
	if handled {
		githubapp.DefaultResponseCallback(w, r, event, handled)
		return
	}
	if event == "ping" {
		in.note(r, nil, "GitHub is testing the webhook")
		return
	}
	in.pass(w, r, nil, unusedEvent)
}

// pass acknowledges a delivery that needs no action.
func (in intake) pass(w http.ResponseWriter, r *http.Request, payload []byte, reason string) {
	in.note(r, payload, reason)
	w.WriteHeader(http.StatusAccepted)
}

func (in intake) note(r *http.Request, payload []byte, reason string) {
	in.inbox.Note(inbox.Delivery{
		GUID: gogithub.DeliveryID(r), Event: gogithub.WebHookType(r), ReceivedAt: time.Now(),
		Origin: inbox.OriginOf(payload), Outcome: ignored(reason),
	})
}
