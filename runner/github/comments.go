package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Comment is a comment in a conversation or in a review thread.
type Comment struct {
	ID                   int64
	Author               string
	Bot                  bool
	Body                 string
	CreatedAt, UpdatedAt time.Time

	// The rest is for review comments.
	Thread   int64 // the ID of the thread's first comment, which may be this one
	ReviewID int64
	Lines    task.Lines // Start is 0 for a single line
}

// Comments returns the conversation of an issue or a pull request, oldest first.
func (r *Repo) Comments(ctx context.Context, number int) ([]Comment, error) {
	return rest.Call(ctx, r.session, fmt.Sprintf("read the comments of #%d", number), func(api *gh.Client) ([]Comment, error) {
		return r.comments(ctx, api, number, time.Time{})
	})
}

// ReviewComments returns the inline comments of a pull request, oldest first.
func (r *Repo) ReviewComments(ctx context.Context, number int) ([]Comment, error) {
	return rest.Call(ctx, r.session, fmt.Sprintf("read the review comments of #%d", number), func(api *gh.Client) ([]Comment, error) {
		return r.reviewComments(ctx, api, number, time.Time{})
	})
}

func (r *Repo) comments(ctx context.Context, api *gh.Client, number int, since time.Time) ([]Comment, error) {
	comments, err := rest.All(func(page gh.ListOptions) ([]*gh.IssueComment, *gh.Response, error) {
		return api.Issues.ListComments(ctx, r.repo.Owner, r.repo.Name, number, &gh.IssueListCommentsOptions{Since: optional(since), ListOptions: page})
	})
	return each(comments, func(c *gh.IssueComment) Comment {
		return Comment{
			ID: c.GetID(), Author: c.GetUser().GetLogin(), Bot: isBot(c.GetUser()), Body: c.GetBody(),
			CreatedAt: c.GetCreatedAt().Time, UpdatedAt: c.GetUpdatedAt().Time,
		}
	}), err
}

func (r *Repo) reviewComments(ctx context.Context, api *gh.Client, number int, since time.Time) ([]Comment, error) {
	comments, err := rest.All(func(page gh.ListOptions) ([]*gh.PullRequestComment, *gh.Response, error) {
		return api.PullRequests.ListComments(ctx, r.repo.Owner, r.repo.Name, number, &gh.PullRequestListCommentsOptions{Since: since, ListOptions: page})
	})
	return each(comments, func(c *gh.PullRequestComment) Comment {
		lines := task.Lines{Path: c.GetPath(), Start: c.GetStartLine(), End: c.GetLine(), Hunk: c.GetDiffHunk()}
		if lines.End == 0 { // outdated
			lines.Start, lines.End = c.GetOriginalStartLine(), c.GetOriginalLine()
		}
		return Comment{
			ID: c.GetID(), Author: c.GetUser().GetLogin(), Bot: isBot(c.GetUser()), Body: c.GetBody(),
			CreatedAt: c.GetCreatedAt().Time, UpdatedAt: c.GetUpdatedAt().Time,
			Thread: cmp.Or(c.GetInReplyTo(), c.GetID()), ReviewID: c.GetPullRequestReviewID(), Lines: lines,
		}
	}), err
}

// Post makes sure that a place has the App's comment with this key and body,
// once, and returns its ID. A comment with that key cannot be older than since,
// which spares reading a long conversation; the zero time reads it all.
func (r *Repo) Post(ctx context.Context, place task.Place, key, body string, since time.Time) (id int64, err error) {
	self, err := r.client.Identity(ctx)
	if err != nil {
		return 0, err
	}
	if !since.IsZero() {
		since = since.Add(-clockSlack).UTC()
	}
	text, overtaken := mark(body, key), false
	id, err = rest.Call(ctx, r.session, fmt.Sprintf("comment on #%d", place.Number), func(api *gh.Client) (int64, error) {
		looked := time.Now()
		switch c, err := r.original(ctx, api, self, place, key, since); {
		case err != nil:
			return 0, err
		case c.Body == *text:
			return c.ID, nil
		case c.ID != 0:
			return c.ID, r.edit(ctx, api, place, c.ID, text)
		}
		id, err := r.create(ctx, api, place, text)
		overtaken = overtaken || time.Since(looked) > overtakeTime
		return id, err
	})
	if overtaken {
		c := reconcile(ctx, r, func(ctx context.Context, api *gh.Client) (Comment, error) {
			return r.original(ctx, api, self, place, key, since)
		})
		if err == nil && c.ID != 0 && c.ID != id {
			return c.ID, r.Edit(ctx, place, c.ID, key, body)
		}
	}
	return id, err
}

// original returns the App's oldest comment with a key, if there is one, and
// deletes the later ones. Every worker keeps the same one, so two that do this
// at once cannot delete them all.
func (r *Repo) original(ctx context.Context, api *gh.Client, self Identity, place task.Place, key string, since time.Time) (first Comment, err error) {
	list, remove := r.comments, api.Issues.DeleteComment
	if place.Thread != 0 {
		list, remove = r.reviewComments, api.PullRequests.DeleteComment
	}
	comments, err := list(ctx, api, place.Number, since)
	if err != nil {
		return first, err
	}
	for _, c := range comments {
		switch {
		case c.Thread != place.Thread || !self.Wrote(c.Author, c.Body, key):
		case first.ID == 0:
			first = c
		default:
			if _, err := remove(ctx, r.repo.Owner, r.repo.Name, c.ID); rest.Allow(err, http.StatusNotFound) != nil {
				return first, err
			}
		}
	}
	return first, nil
}

// Edit replaces the body of a comment that Post made. If someone has deleted
// it, the failure is rest.ErrNotFound.
func (r *Repo) Edit(ctx context.Context, place task.Place, id int64, key, body string) error {
	return r.session.Do(ctx, fmt.Sprintf("edit a comment on #%d", place.Number), func(api *gh.Client) error {
		return r.edit(ctx, api, place, id, mark(body, key))
	})
}

func (r *Repo) create(ctx context.Context, api *gh.Client, place task.Place, text *string) (int64, error) {
	if err := r.session.Admit(); err != nil {
		return 0, err
	}
	path := r.path("issues/%d/comments", place.Number)
	if place.Thread != 0 {
		path = r.path("pulls/%d/comments/%d/replies", place.Number, place.Thread)
	}
	var created gh.IssueComment
	_, err := rest.Send(ctx, api, http.MethodPost, path, gh.IssueComment{Body: text}, &created)
	return created.GetID(), err
}

func (r *Repo) edit(ctx context.Context, api *gh.Client, place task.Place, id int64, text *string) (err error) {
	if place.Thread != 0 {
		_, _, err = api.PullRequests.EditComment(ctx, r.repo.Owner, r.repo.Name, id, &gh.PullRequestComment{Body: text})
	} else {
		_, _, err = api.Issues.EditComment(ctx, r.repo.Owner, r.repo.Name, id, &gh.IssueComment{Body: text})
	}
	return err
}
