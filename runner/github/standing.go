package github

import (
	"context"
	"fmt"
	"slices"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

// HasLabel reports whether an issue or a pull request has a label now.
func (r *Repo) HasLabel(ctx context.Context, number int, name string) (bool, error) {
	return call(ctx, r.session, fmt.Sprintf("read #%d", number), func(api *gh.Client) (bool, error) {
		issue, _, err := api.Issues.Get(ctx, r.repo.Owner, r.repo.Name, number)
		if err != nil {
			return false, err
		}
		return slices.ContainsFunc(issue.Labels, func(l *gh.Label) bool { return strings.EqualFold(l.GetName(), name) }), nil
	})
}

// AwaitsReview reports whether a pull request asks a user or a team for a review now.
func (r *Repo) AwaitsReview(ctx context.Context, number int, from task.Reviewer) (bool, error) {
	return call(ctx, r.session, fmt.Sprintf("read #%d", number), func(api *gh.Client) (bool, error) {
		pull, _, err := api.PullRequests.Get(ctx, r.repo.Owner, r.repo.Name, number)
		if err != nil {
			return false, err
		}
		return slices.ContainsFunc(pull.RequestedReviewers, func(u *gh.User) bool { return strings.EqualFold(u.GetLogin(), from.User) }) ||
			slices.ContainsFunc(pull.RequestedTeams, func(t *gh.Team) bool { return strings.EqualFold(t.GetSlug(), from.Team) }), nil
	})
}
