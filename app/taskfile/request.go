package taskfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rs/xid"
	"github.com/sourcegraph/conc/iter"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/library"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Resolver makes requests of task files.
type Resolver struct {
	Library *library.Library
	GitHub  *github.Client // nil when there are no GitHub credentials
}

// Caller is who submits a file.
type Caller struct {
	Source task.Source
	// Key names the submission, so that repeating it makes no second task.
	// Without one, each submission is new.
	Key string
	// Login is the caller's on GitHub, if they have one.
	Login string
	// Admin may name an executable, a path, or a remote off GitHub.
	Admin bool
	// Admit, if set, has the last word on each search for a repository on
	// GitHub, before anything in it is read. Several may run at once.
	Admit func(ctx context.Context, repo task.Repo, lookup error) error
}

// Invalid is a fault in the file itself. Other errors of [Resolver.Request] are
// a *failure.Error about a repository or a pull request.
type Invalid struct{ error }

func (e Invalid) Unwrap() error { return e.error }

// ErrAdminOnly is an [Invalid] that the admin would not have met.
var ErrAdminOnly = errors.New("only the admin may name an executable, a path or a remote off GitHub")

var pullURL = regexp.MustCompile(`(?i)^(https?://[^\s?#]+)/pull/([1-9]\d{0,8})(?:[/?#]\S*)?$`)

// Request returns what a file asks for. Whether the caller may write to the
// request's targets is left to [Caller.Admit].
func (r Resolver) Request(ctx context.Context, f File, caller Caller) (task.Request, error) {
	f, err := f.normalized()
	if err != nil {
		return task.Request{}, Invalid{err}
	}
	req, err := r.draft(f, caller)
	if err != nil {
		return task.Request{}, Invalid{err}
	}
	if req.Targets, err = r.locate(ctx, req.Targets, caller); err != nil {
		return task.Request{}, err
	}
	target := &req.Targets[0]
	var pull github.Pull
	switch {
	case req.Kind == task.Review && (len(req.Targets) > 1 || !target.OnGitHub()):
		err = Invalid{errors.New("a review needs one repository, on GitHub, with credentials for it; review.prUrl must lie in it")}
	case req.Kind == task.Review:
		pull, err = r.reviewed(ctx, target.GitHub, *cmp.Or(f.Review, &Review{HeadBranch: f.BaseBranch}))
		target.BaseBranch, target.Reuse = "", false
	case len(req.Targets) == 1 && target.OnGitHub() && target.WantsReuse() && target.BaseBranch != target.GitHub.DefaultBranch:
		// As the subject, it brings its discussion, and takes one task at a time.
		pull, err = r.GitHub.Repo(target.GitHub).OpenPullFrom(ctx, target.BaseBranch)
	}
	req.Subject = pull.Subject()
	return req, err
}

// draft returns the request with its repositories still to be found.
func (r Resolver) draft(f File, caller Caller) (task.Request, error) {
	req := task.Request{
		Kind: task.Change, Source: caller.Source, Images: f.Images,
		Order: task.Order{
			Key:  cmp.Or(caller.Key, string(caller.Source)+"/"+xid.New().String()),
			Text: f.Prompt, Requester: caller.Login, Verbatim: true, At: time.Now(),
		},
		Choices: task.Choices{
			Harness: f.AgentHarness, Command: f.AgentCommand, Mode: cmp.Or(f.ResponseMode, settings.Full),
			CommitMessage: f.CommitMessage, PullTitle: f.PRTitle, PullBody: f.PRBody, Labels: f.Labels, Reviewers: f.Reviewers,
		},
	}
	repos := f.Repos
	if f.Review != nil && f.Review.PRURL != "" {
		repos = append(slices.Clip(repos), pullURL.FindStringSubmatch(f.Review.PRURL)[1])
	}
	for _, repo := range repos {
		req.Targets = append(req.Targets, task.Location{URL: repo, BaseBranch: f.BaseBranch, Subdir: f.TargetSubdir, Reuse: f.ReuseBranch})
	}
	if f.LibraryTaskName != "" {
		named, err := r.Library.Find(f.LibraryTaskName)
		if err != nil {
			return req, err
		}
		req = named.Apply(req)
	}
	if review := f.Review; review != nil {
		req.Kind = task.Review
		req.Choices.Unposted, req.Choices.AutoMerge, req.Choices.MergeMethod = review.Writeback == "off", review.AutoMerge, review.MergeMethod
	}
	switch {
	case f.AgentCommand != "" && !caller.Admin:
		return req, ErrAdminOnly
	case req.Kind == task.Review:
		req.Choices.Mode = settings.Normal
		return req, must(f.Review != nil || f.BaseBranch != "", "a review needs a pull request: give review.prNumber, review.prUrl or its branch")
	}
	return req, must(!req.Targets[0].Reuse || !slices.Contains([]string{"", "main", "master", "trunk"}, f.BaseBranch),
		"this task pushes to an existing branch, so baseBranch must name one other than main, master or trunk")
}

// locate finds each repository, and drops those that are named twice.
func (r Resolver) locate(ctx context.Context, named []task.Location, caller Caller) ([]task.Location, error) {
	faults := make([]error, len(named))
	iter.Iterator[task.Location]{MaxGoroutines: MaxRepos}.ForEachIdx(named, func(i int, l *task.Location) { faults[i] = r.find(ctx, l, caller) })
	var found []task.Location
	for _, l := range named {
		if !slices.Contains(found, l) {
			found = append(found, l)
		}
	}
	return found, cmp.Or(faults...)
}

func (r Resolver) find(ctx context.Context, l *task.Location, caller Caller) error {
	if r.GitHub != nil {
		if repo, ok, err := r.GitHub.Locate(ctx, l.URL); ok {
			l.GitHub, l.URL = repo, ""
			if caller.Admit != nil {
				return caller.Admit(ctx, repo, err)
			}
			return err
		}
	}
	if !caller.Admin {
		return Invalid{ErrAdminOnly}
	}
	_, err := os.Stat(l.URL)
	if err != nil {
		return nil //nolint:nilerr // It is no path, so it is left to git.
	}
	l.URL, err = filepath.Abs(l.URL)
	return err
}

// reviewed returns the pull request that a review is of.
func (r Resolver) reviewed(ctx context.Context, where task.Repo, review Review) (pull github.Pull, err error) {
	repo, number := r.GitHub.Repo(where), review.PRNumber
	if match := pullURL.FindStringSubmatch(review.PRURL); match != nil {
		number, _ = strconv.Atoi(match[2]) // nine digits at most
		if review.PRNumber != 0 && review.PRNumber != number {
			return pull, Invalid{errors.New("review.prNumber and review.prUrl name different pull requests")}
		}
	}
	if number != 0 {
		pull, err = repo.Pull(ctx, number)
	} else if pull, err = repo.OpenPullFrom(ctx, review.HeadBranch); err == nil && pull.Number == 0 {
		err = failure.New(failure.User, fmt.Sprintf("The branch %s has no open pull request.", markdown.Code(review.HeadBranch)), "Open one, or give `review.prNumber`.")
	}
	if err != nil || !review.RequireRequestedReviewer && review.Trigger != notification {
		return pull, err
	}
	asked, err := repo.RequestedReviewers(ctx, pull.Number)
	if err == nil && !slices.ContainsFunc(asked, func(login string) bool { return strings.EqualFold(login, review.RequestedReviewer) }) {
		err = failure.New(failure.User, fmt.Sprintf("#%d does not ask %s for a review.", pull.Number, markdown.Code(review.RequestedReviewer)), "Request the review, then try again.")
	}
	return pull, err
}
