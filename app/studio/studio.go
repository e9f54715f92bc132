// Package studio is the front door for people who would rather not comment on
// an issue: a panel on the dashboard, and the API behind it.
//
// The panel is a form that writes a task file, so the page and a script submit
// through the same route and meet the same checks. A person is held to the
// rules for a commenter in every repository of the task. The admin may submit
// anything that a task file can say.
package studio

import (
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/app/speech"
	"github.com/moltenhub-app/moltenhub/app/taskfile"
	"github.com/moltenhub-app/moltenhub/runner"
	"github.com/moltenhub-app/moltenhub/runner/fleet"
	"github.com/moltenhub-app/moltenhub/runner/store"
)

// Studio serves the panel and its routes.
type Studio struct {
	taskfile.Resolver
	Runner *runner.Runner
	Store  *store.Store
	// Fleet is nil without an App. The picker then offers the token's repositories.
	Fleet *fleet.Fleet
	// Teams, if there are any, are those whose members may submit.
	Teams  []string
	Speech speech.Server
	// GitHubURL is the address of GitHub's pages, without a final slash.
	GitHubURL         string
	DefaultRepository string

	owned ownedRepos
}

// Routes returns the API's routes.
func (s *Studio) Routes() []auth.Route {
	return []auth.Route{
		{Pattern: "POST /api/local-prompt", For: auth.SignedIn, Handle: forWriters(s.submit), MaxBody: taskfile.MaxSize},
		{Pattern: "POST /api/library/run", For: auth.SignedIn, Handle: forWriters(s.submit), MaxBody: taskfile.MaxSize},
		{Pattern: "GET /api/library", For: auth.SignedIn, Handle: s.library},
		{Pattern: "GET /api/github/repos", For: auth.SignedIn, Handle: s.repos},
		{Pattern: "GET /api/github/repos/{repo}/branches", For: auth.SignedIn, Handle: s.branches},
		{Pattern: "GET /api/speech/status", For: auth.SignedIn, Handle: s.speechStatus},
		{Pattern: "POST /api/speech/transcribe", For: auth.SignedIn, Handle: forWriters(s.transcribe), MaxBody: speech.MaxSize},
	}
}

// forWriters refuses someone who can submit nowhere, before their body is read.
func forWriters(handle func(http.ResponseWriter, *http.Request) error) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		if !isWriter(auth.ViewerOf(r.Context())) {
			return errNoAccess
		}
		return handle(w, r)
	}
}

func isWriter(v auth.Viewer) bool { return v.Admin || slices.ContainsFunc(v.Repos(), v.CanWrite) }

var errTooLarge = errors.New("the body is too large")

// readBody reads as much as the route allows.
func readBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, errTooLarge
	} else if err != nil {
		return nil, auth.Refuse(http.StatusBadRequest, "The request did not arrive whole. Send it again.")
	}
	return body, nil
}
