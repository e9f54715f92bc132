package auth

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/app/web/ui"
	"github.com/moltenhub-app/moltenhub/runner/failure"
)

// Refusal is an error that the client is told.
type Refusal struct {
	Status  int
	Message string
}

func (r Refusal) Error() string { return r.Message }

// Refuse returns a Refusal.
func Refuse(status int, format string, args ...any) error {
	return Refusal{status, fmt.Sprintf(format, args...)}
}

// RefuseKind answers a failure of one kind with a status, and leaves other errors alone.
func RefuseKind(err error, kind failure.Kind, status int) error {
	if known, ok := errors.AsType[*failure.Error](err); ok && known.Kind == kind {
		return Refusal{status, known.Public()}
	}
	return err
}

// ErrNotFound is the one answer for what does not exist and for what the viewer
// may not see, so that the two cannot be told apart.
var ErrNotFound = Refuse(http.StatusNotFound, "There is nothing here, or it is not yours to see.")

var errAnonymous = Refuse(http.StatusUnauthorized, "Sign in, or send the admin token as a bearer token.")

// fail answers for a request that was refused or went wrong.
func fail(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() != nil {
		return
	}
	refusal, ok := errors.AsType[Refusal](err)
	if !ok {
		zerolog.Ctx(r.Context()).Warn().Err(err).Str("route", r.Pattern).Msg("a request failed")
		refusal = explain(err)
	}
	anonymous := refusal.Status == http.StatusUnauthorized
	if anonymous {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	switch {
	case !wantsPage(r):
		_ = Respond(w, refusal.Status, struct {
			OK    bool   `json:"ok"`
			Error string `json:"error"`
		}{Error: refusal.Message})
	case anonymous && r.Method == http.MethodGet:
		http.Redirect(w, r, "/login?"+url.Values{"next": {r.URL.RequestURI()}}.Encode(), http.StatusSeeOther)
	default:
		_ = ui.Render(w, r, refusal.Status, ui.Problem(refusal.Status, refusal.Message)) // a client that has left needs no answer
	}
}

func explain(err error) Refusal {
	known, ok := errors.AsType[*failure.Error](err)
	switch {
	case !ok:
		return Refusal{http.StatusInternalServerError, "Something went wrong. The server's log has the cause."}
	case known.Kind == failure.User:
		return Refusal{http.StatusConflict, known.Public()}
	}
	return Refusal{http.StatusBadGateway, known.Public()}
}

func wantsPage(r *http.Request) bool {
	return !strings.HasPrefix(r.URL.Path, "/api/") && strings.Contains(r.Header.Get("Accept"), "text/html")
}
