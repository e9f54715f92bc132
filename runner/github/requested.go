package github

import (
	"context"
	"fmt"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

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

// RequestedReviewers returns the users whose review a pull request awaits.
func (r *Repo) RequestedReviewers(ctx context.Context, number int) ([]string, error) {
	return call(ctx, r.session, fmt.Sprintf("read #%d", number), func(api *gh.Client) ([]string, error) {
		pull, _, err := api.PullRequests.Get(ctx, r.repo.Owner, r.repo.Name, number)
		if err != nil {
			return nil, err
		}
		return each(pull.RequestedReviewers, (*gh.User).GetLogin), nil
	})
}

// ReviewRequests returns the addresses of the hundred most recently changed open
// pull requests that ask the token's user for a review by name, not through a team.
func (c *Client) ReviewRequests(ctx context.Context) ([]string, error) {
	return call(ctx, c.self, "search for review requests", func(api *gh.Client) ([]string, error) {
		found, _, err := api.Search.Issues(ctx, "is:pr is:open archived:false user-review-requested:@me",
			&gh.SearchOptions{Sort: "updated", ListOptions: gh.ListOptions{PerPage: 100}})
		if err != nil {
			return nil, err
		}
		return each(found.Issues, (*gh.Issue).GetHTMLURL), nil
	})
}

// ReadOnly reports whether the token's user is known to lack write access.
// GitHub shows an installation's token no permission at all, not even to read.
func (r *Repo) ReadOnly(ctx context.Context) (bool, error) {
	if r.client.isApp() {
		return false, nil
	}
	return call(ctx, r.session, "read the token's access to "+r.repo.FullName(), func(api *gh.Client) (bool, error) {
		repo, _, err := api.Repositories.Get(ctx, r.repo.Owner, r.repo.Name)
		may := repo.GetPermissions()
		return may["pull"] && !may["push"], err
	})
}
