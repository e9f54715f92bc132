package github

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// RequestedReviewers returns the users whose review a pull request awaits.
func (r *Repo) RequestedReviewers(ctx context.Context, number int) ([]string, error) {
	return rest.Call(ctx, r.session, fmt.Sprintf("read #%d", number), func(api *gh.Client) ([]string, error) {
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
	return rest.Call(ctx, c.self, "search for review requests", func(api *gh.Client) ([]string, error) {
		found, _, err := api.Search.Issues(ctx, "is:pr is:open archived:false user-review-requested:@me",
			&gh.SearchOptions{Sort: "updated", ListOptions: gh.ListOptions{PerPage: 100}})
		if err != nil {
			return nil, err
		}
		return each(found.Issues, (*gh.Issue).GetHTMLURL), nil
	})
}

// RequestReviewers asks for reviews from logins and from teams, which are
// written "org/team". A leading @ is allowed.
func (r *Repo) RequestReviewers(ctx context.Context, number int, reviewers []string) error {
	if len(reviewers) == 0 {
		return nil
	}
	var request gh.ReviewersRequest
	for _, name := range reviewers {
		if _, team, ok := strings.Cut(name, "/"); ok {
			request.TeamReviewers = append(request.TeamReviewers, team)
		} else {
			request.Reviewers = append(request.Reviewers, strings.TrimPrefix(name, "@"))
		}
	}
	return r.session.Do(ctx, fmt.Sprintf("request reviews of #%d", number), func(api *gh.Client) error {
		if err := r.session.Admit(); err != nil {
			return err
		}
		_, _, err := api.PullRequests.RequestReviewers(ctx, r.repo.Owner, r.repo.Name, number, request)
		return err
	})
}

// RemoveReviewer withdraws a review request, so that it can be made again.
func (r *Repo) RemoveReviewer(ctx context.Context, number int, reviewer task.Reviewer) error {
	if reviewer == (task.Reviewer{}) {
		return nil
	}
	request := struct {
		Users []string `json:"reviewers"` // required, even if empty
		Teams []string `json:"team_reviewers,omitempty"`
	}{Users: []string{}}
	if reviewer.User != "" {
		request.Users = []string{reviewer.User}
	}
	if reviewer.Team != "" {
		request.Teams = []string{reviewer.Team}
	}
	return r.session.Do(ctx, fmt.Sprintf("withdraw a review request from #%d", number), func(api *gh.Client) error {
		_, err := rest.Send(ctx, api, http.MethodDelete, r.path("pulls/%d/requested_reviewers", number), request, nil)
		return err
	})
}

// AwaitsReview reports whether a pull request asks a user or a team for a review now.
func (r *Repo) AwaitsReview(ctx context.Context, number int, from task.Reviewer) (bool, error) {
	return rest.Call(ctx, r.session, fmt.Sprintf("read #%d", number), func(api *gh.Client) (bool, error) {
		pull, _, err := api.PullRequests.Get(ctx, r.repo.Owner, r.repo.Name, number)
		if err != nil {
			return false, err
		}
		return slices.ContainsFunc(pull.RequestedReviewers, func(u *gh.User) bool { return strings.EqualFold(u.GetLogin(), from.User) }) ||
			slices.ContainsFunc(pull.RequestedTeams, func(t *gh.Team) bool { return strings.EqualFold(t.GetSlug(), from.Team) }), nil
	})
}
