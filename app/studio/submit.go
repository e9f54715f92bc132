package studio

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/app/taskfile"
	"github.com/moltenhub-app/moltenhub/runner/desk"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/fleet"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// errNoAccess does not say which repository, or whether it exists.
var errNoAccess = auth.Refuse(http.StatusForbidden, "You need write access to every repository of the task, and the App must be installed on each.")

// receipt names the task that took a request, or that already had it.
type receipt struct {
	OK        bool        `json:"ok"`
	RequestID string      `json:"request_id"`
	Joined    bool        `json:"joined,omitempty"`
	Error     string      `json:"error,omitempty"`
	Duplicate bool        `json:"duplicate,omitempty"`
	State     task.Status `json:"state,omitempty"`
}

func (s *Studio) submit(w http.ResponseWriter, r *http.Request) error {
	ctx, viewer := r.Context(), auth.ViewerOf(r.Context())
	body, err := readBody(r)
	if errors.Is(err, errTooLarge) {
		return auth.Refuse(http.StatusRequestEntityTooLarge, "The task is larger than %d MiB.", taskfile.MaxSize>>20)
	} else if err != nil {
		return err
	}
	file, err := taskfile.ParseStrict(body)
	if err != nil {
		return auth.Refuse(http.StatusBadRequest, "%v", err)
	}
	caller := taskfile.Caller{Source: task.FromStudio, Login: viewer.Login, Admin: viewer.Admin}
	if !viewer.Admin {
		caller.Admit = s.admit
	}
	req, err := s.Request(ctx, file, caller)
	if err != nil {
		return refusal(err)
	}
	force, _ := strconv.ParseBool(r.URL.Query().Get("force")) // anything else is no
	req.Unique = !force

	taken, err := s.Runner.Submit(ctx, req)
	if twin, ok := errors.AsType[desk.DuplicateError](err); ok {
		return auth.Respond(w, http.StatusConflict, receipt{RequestID: twin.TaskID, Error: twin.Error(), Duplicate: true, State: twin.Status})
	} else if err != nil {
		return refusal(err)
	}
	s.remember(ctx, file, req)
	return auth.Respond(w, http.StatusAccepted, receipt{OK: true, RequestID: taken.TaskID, Joined: taken.Joined})
}

// admit holds a person to the rules for a commenter, in a repository that was
// looked for. GitHub is asked again, since a session's rights may be minutes old.
func (s *Studio) admit(ctx context.Context, repo task.Repo, lookup error) error {
	viewer := auth.ViewerOf(ctx)
	if lookup != nil && !errors.Is(lookup, rest.ErrNotFound) && !errors.Is(lookup, rest.ErrUninstalled) {
		return lookup
	}
	if lookup != nil || !viewer.CanWrite(repo.ID) {
		return errNoAccess
	}
	// Anyone can install a public App, but the fleet has only the accounts that are served.
	if _, err := s.Fleet.Find(ctx, repo.ID); errors.Is(err, fleet.ErrNotFound) {
		return errNoAccess
	} else if err != nil {
		return err
	}
	remote := s.GitHub.Repo(repo)
	if writer, err := remote.CanWrite(ctx, viewer.Login); err != nil {
		return err
	} else if !writer {
		return errNoAccess
	}
	err := remote.RequireTeam(ctx, s.Teams, viewer.Login)
	return auth.RefuseKind(err, failure.User, http.StatusForbidden)
}

// refusal gives a fault of the caller's its status. Only a duplicate is a conflict.
func refusal(err error) error {
	_, invalid := errors.AsType[taskfile.Invalid](err)
	switch {
	case errors.Is(err, taskfile.ErrAdminOnly):
		return auth.Refuse(http.StatusForbidden, "%v", err)
	case invalid:
		return auth.Refuse(http.StatusBadRequest, "%v", err)
	case errors.Is(err, rest.ErrNotFound):
		err = auth.RefuseKind(err, failure.Credentials, http.StatusBadRequest) // the App is not installed there
	}
	return auth.RefuseKind(err, failure.User, http.StatusBadRequest)
}
