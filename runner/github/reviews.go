package github

import (
	"context"
	"fmt"
	"time"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/github/rest"
)

// Review is a review of a pull request.
type Review struct {
	Author string
	Bot    bool
	State  string // APPROVED, CHANGES_REQUESTED, COMMENTED, DISMISSED or PENDING
	Body   string
	Commit string
	At     time.Time
	URL    string
}

// Reviews returns the reviews of a pull request, oldest first.
func (r *Repo) Reviews(ctx context.Context, number int) ([]Review, error) {
	return rest.Call(ctx, r.session, fmt.Sprintf("read the reviews of #%d", number), func(api *gh.Client) ([]Review, error) {
		return r.reviews(ctx, api, number)
	})
}

func (r *Repo) reviews(ctx context.Context, api *gh.Client, number int) ([]Review, error) {
	reviews, err := rest.All(func(page gh.ListOptions) ([]*gh.PullRequestReview, *gh.Response, error) {
		return api.PullRequests.ListReviews(ctx, r.repo.Owner, r.repo.Name, number, &page)
	})
	return each(reviews, func(v *gh.PullRequestReview) Review {
		return Review{
			Author: v.GetUser().GetLogin(), Bot: isBot(v.GetUser()), State: v.GetState(),
			Body: v.GetBody(), Commit: v.GetCommitID(), At: v.GetSubmittedAt().Time, URL: v.GetHTMLURL(),
		}
	}), err
}

// NewReview describes a review that neither approves nor requests changes.
type NewReview struct {
	Key, Commit, Body string
	Comments          []InlineComment
}

// InlineComment is a remark on the new side of the diff. Its lines must lie in
// one hunk, or GitHub refuses the whole review.
type InlineComment struct {
	Path      string
	StartLine int // 0 or Line for a single line
	Line      int
	Body      string
}

// PostReview posts a review, unless the App has posted one with that key, and
// returns its address.
func (r *Repo) PostReview(ctx context.Context, number int, review NewReview) (url string, err error) {
	self, err := r.client.Identity(ctx)
	if err != nil {
		return "", err
	}
	request := &gh.PullRequestReviewRequest{
		CommitID: &review.Commit, Body: mark(review.Body, review.Key), Event: new("COMMENT"),
		Comments: each(review.Comments, InlineComment.draft),
	}
	return rest.Call(ctx, r.session, fmt.Sprintf("review #%d", number), func(api *gh.Client) (string, error) {
		earlier, err := r.reviews(ctx, api, number)
		if err != nil {
			return "", err
		}
		for _, v := range earlier {
			if self.Wrote(v.Author, v.Body, review.Key) {
				return v.URL, nil
			}
		}
		if err := r.session.Admit(); err != nil {
			return "", err
		}
		posted, _, err := api.PullRequests.CreateReview(ctx, r.repo.Owner, r.repo.Name, number, request)
		return posted.GetHTMLURL(), err
	})
}

func (c InlineComment) draft() *gh.DraftReviewComment {
	draft := &gh.DraftReviewComment{Path: &c.Path, Body: new(fit(c.Body)), Line: &c.Line, Side: new("RIGHT")}
	if c.StartLine != 0 && c.StartLine != c.Line {
		draft.StartLine, draft.StartSide = &c.StartLine, draft.Side
	}
	return draft
}
