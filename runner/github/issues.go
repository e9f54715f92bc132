package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/github/rest"
)

// Reactable is something that takes a reaction. The first field that is set
// counts; the zero Reactable is nothing.
type Reactable struct {
	Comment       int64
	ReviewComment int64
	Issue         int // or a pull request
}

// React adds the eyes reaction. GitHub keeps one however often it is added.
func (r *Repo) React(ctx context.Context, to Reactable) error {
	const eyes = "eyes"
	return r.session.Do(ctx, "add a reaction", func(api *gh.Client) (err error) {
		switch {
		case to.Comment != 0:
			_, _, err = api.Reactions.CreateIssueCommentReaction(ctx, r.repo.Owner, r.repo.Name, to.Comment, eyes)
		case to.ReviewComment != 0:
			_, _, err = api.Reactions.CreatePullRequestCommentReaction(ctx, r.repo.Owner, r.repo.Name, to.ReviewComment, eyes)
		case to.Issue != 0:
			_, _, err = api.Reactions.CreateIssueReaction(ctx, r.repo.Owner, r.repo.Name, to.Issue, eyes)
		}
		return err
	})
}

// Issue is an issue as it stands now.
type Issue struct{ Title, Body, Author string }

// Issue reads an issue.
func (r *Repo) Issue(ctx context.Context, number int) (Issue, error) {
	return rest.Call(ctx, r.session, fmt.Sprintf("read #%d", number), func(api *gh.Client) (Issue, error) {
		issue, _, err := api.Issues.Get(ctx, r.repo.Owner, r.repo.Name, number)
		return Issue{Title: issue.GetTitle(), Body: issue.GetBody(), Author: issue.GetUser().GetLogin()}, err
	})
}

// AddLabels labels an issue or a pull request.
func (r *Repo) AddLabels(ctx context.Context, number int, labels []string) error {
	if len(labels) == 0 {
		return nil
	}
	// go-github sends a bare list, which is not the documented form.
	request := struct {
		Labels []string `json:"labels"`
	}{labels}
	return r.session.Do(ctx, fmt.Sprintf("label #%d", number), func(api *gh.Client) error {
		_, err := rest.Send(ctx, api, http.MethodPost, r.path("issues/%d/labels", number), request, nil)
		return err
	})
}

// RemoveLabel takes a label off, if it is there.
func (r *Repo) RemoveLabel(ctx context.Context, number int, name string) error {
	return r.session.Do(ctx, fmt.Sprintf("take a label off #%d", number), func(api *gh.Client) error {
		_, err := rest.Send(ctx, api, http.MethodDelete, r.path("issues/%d/labels/%s", number, url.PathEscape(name)), nil, nil)
		return rest.Allow(err, http.StatusNotFound)
	})
}

// HasLabel reports whether an issue or a pull request has a label now.
func (r *Repo) HasLabel(ctx context.Context, number int, name string) (bool, error) {
	return rest.Call(ctx, r.session, fmt.Sprintf("read #%d", number), func(api *gh.Client) (bool, error) {
		issue, _, err := api.Issues.Get(ctx, r.repo.Owner, r.repo.Name, number)
		if err != nil {
			return false, err
		}
		return slices.ContainsFunc(issue.Labels, func(l *gh.Label) bool { return strings.EqualFold(l.GetName(), name) }), nil
	})
}
