package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// These are found in the chain of a failure to merge, with errors.Is.
var (
	ErrHeadMoved    = errors.New("the pull request's head has moved")
	ErrNotMergeable = errors.New("the pull request is not mergeable")
)

// Pull is a pull request as it stands now.
type Pull struct {
	Number                   int
	URL, Title, Body, Author string
	Open, Merged, Draft      bool
	// Fork is set when the head is in another repository, or in a deleted one.
	Fork                      bool
	HeadRef, HeadSHA, BaseRef string
	// Mergeable is nil while GitHub is working it out, and in lists.
	Mergeable *bool
}

func toPull(p *gh.PullRequest) Pull {
	if p == nil {
		return Pull{}
	}
	return Pull{
		Number: p.GetNumber(), URL: p.GetHTMLURL(), Title: p.GetTitle(), Body: p.GetBody(), Author: p.GetUser().GetLogin(),
		Open: p.GetState() == "open", Merged: p.GetMerged() || p.MergedAt != nil, Draft: p.GetDraft(),
		Fork:    p.GetHead().GetRepo().GetID() != p.GetBase().GetRepo().GetID(),
		HeadRef: p.GetHead().GetRef(), HeadSHA: p.GetHead().GetSHA(), BaseRef: p.GetBase().GetRef(),
		Mergeable: p.Mergeable,
	}
}

// Pull reads a pull request. Its webhook can arrive before the API knows it,
// so a 404 is believed only after a few tries.
func (r *Repo) Pull(ctx context.Context, number int) (Pull, error) {
	tries := 0
	return rest.Call(ctx, r.session, fmt.Sprintf("read #%d", number), func(api *gh.Client) (Pull, error) {
		pull, _, err := api.PullRequests.Get(ctx, r.repo.Owner, r.repo.Name, number)
		if tries++; rest.Status(err) == http.StatusNotFound && tries < rest.MaxTries {
			err = failure.Wrap(err, failure.Transient, fmt.Sprintf("GitHub does not show #%d yet.", number), rest.TryLater)
		}
		return toPull(pull), err
	})
}

// PullsFrom returns the pull requests, in any state, whose head is a branch of
// this repository, newest first.
func (r *Repo) PullsFrom(ctx context.Context, branch string) ([]Pull, error) {
	return rest.Call(ctx, r.session, "list pull requests", func(api *gh.Client) ([]Pull, error) {
		return r.pullsFrom(ctx, api, branch)
	})
}

func (r *Repo) pullsFrom(ctx context.Context, api *gh.Client, branch string) ([]Pull, error) {
	pulls, err := rest.All(func(page gh.ListOptions) ([]*gh.PullRequest, *gh.Response, error) {
		return api.PullRequests.List(ctx, r.repo.Owner, r.repo.Name, &gh.PullRequestListOptions{
			State: "all", Head: r.repo.Owner + ":" + branch, ListOptions: page,
		})
	})
	// The filter names only an owner, who may also hold a fork.
	return slices.DeleteFunc(each(pulls, toPull), func(p Pull) bool { return p.Fork }), err
}

// NewPull describes a pull request between two branches of one repository.
type NewPull struct {
	Key, Title, Body, Head, Base string
	Draft                        bool
	// First is set if the caller has just seen that the head has never had a pull request.
	First bool
}

// OpenPull opens a pull request, unless one is open between those branches or
// the App has opened one with that key before; then it returns that one. Where
// the plan has no drafts, it opens an ordinary pull request.
func (r *Repo) OpenPull(ctx context.Context, p NewPull) (Pull, error) {
	self, err := r.client.Identity(ctx)
	if err != nil {
		return Pull{}, err
	}
	request := &gh.NewPullRequest{
		Title: new(clip(p.Title, maxTitle)), Body: mark(p.Body, p.Key), Head: &p.Head, Base: &p.Base, Draft: optional(p.Draft),
	}
	return rest.Call(ctx, r.session, "open a pull request", func(api *gh.Client) (Pull, error) {
		var earlier []Pull
		if !p.First {
			var err error
			if earlier, err = r.pullsFrom(ctx, api, p.Head); err != nil {
				return Pull{}, err
			}
		}
		p.First = false // a try may get through unanswered
		for _, pull := range earlier {
			if pull.Open && pull.BaseRef == p.Base || self.Wrote(pull.Author, pull.Body, p.Key) {
				return pull, nil
			}
		}
		if err := r.session.Admit(); err != nil {
			return Pull{}, err
		}
		pull, _, err := api.PullRequests.Create(ctx, r.repo.Owner, r.repo.Name, request)
		if request.GetDraft() && rest.Says(err, "draft pull requests") {
			request.Draft = nil
			pull, _, err = api.PullRequests.Create(ctx, r.repo.Owner, r.repo.Name, request)
		}
		if rest.Says(err, "pull request already exists") {
			err = failure.Wrap(err, failure.Transient, "GitHub does not list the branch's pull request yet.", rest.TryLater)
		}
		return toPull(pull), err
	})
}

// EditPull replaces the description of a pull request.
func (r *Repo) EditPull(ctx context.Context, number int, body string) error {
	return r.session.Do(ctx, fmt.Sprintf("edit #%d", number), func(api *gh.Client) error {
		_, _, err := api.PullRequests.Edit(ctx, r.repo.Owner, r.repo.Name, number, &gh.PullRequest{Body: new(fit(body))})
		return err
	})
}

// Merge merges a pull request by "merge", "squash" or "rebase" if its head is
// still sha. It fails with ErrHeadMoved or ErrNotMergeable.
// An empty message leaves the wording to GitHub.
func (r *Repo) Merge(ctx context.Context, number int, sha, method, message string) error {
	action := fmt.Sprintf("merge #%d", number)
	return r.session.Do(ctx, action, func(api *gh.Client) error {
		_, _, err := api.PullRequests.Merge(ctx, r.repo.Owner, r.repo.Name, number, message, &gh.PullRequestOptions{SHA: sha, MergeMethod: method})
		switch rest.Status(err) {
		case http.StatusConflict:
			return fmt.Errorf("%w: %w", ErrHeadMoved, err)
		case http.StatusMethodNotAllowed:
			// An earlier try may have merged it and lost the answer.
			pull, _, readErr := api.PullRequests.Get(ctx, r.repo.Owner, r.repo.Name, number)
			if readErr != nil || pull.GetMerged() && pull.GetHead().GetSHA() == sha {
				return readErr
			}
			return fmt.Errorf("%w: %w", ErrNotMergeable, err)
		}
		return err
	})
}

// Subject returns the pull request as a task holds it. No pull request is no subject.
func (p Pull) Subject() task.Subject {
	return task.Subject{Number: p.Number, IsPull: p.Number != 0, Title: p.Title, Body: p.Body, Author: p.Author}
}

// OpenPullFrom returns the newest open pull request from a branch, or the zero Pull.
func (r *Repo) OpenPullFrom(ctx context.Context, branch string) (Pull, error) {
	pulls, err := r.PullsFrom(ctx, branch)
	for _, pull := range pulls {
		if pull.Open {
			return pull, err
		}
	}
	return Pull{}, err
}
