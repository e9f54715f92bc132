package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/github/rest"
)

// Review is a review of a pull request.
type Review struct {
	ID     int64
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
			ID: v.GetID(), Author: v.GetUser().GetLogin(), Bot: isBot(v.GetUser()), State: v.GetState(),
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
	original := func(ctx context.Context, api *gh.Client) (string, error) {
		return r.originalReview(ctx, api, self, number, review.Key)
	}
	overtaken := false
	url, err = rest.Call(ctx, r.session, fmt.Sprintf("review #%d", number), func(api *gh.Client) (string, error) {
		looked := time.Now()
		if url, err := original(ctx, api); err != nil || url != "" {
			return url, err
		}
		if err := r.session.Admit(); err != nil {
			return "", err
		}
		posted, _, err := api.PullRequests.CreateReview(ctx, r.repo.Owner, r.repo.Name, number, request)
		overtaken = overtaken || time.Since(looked) > overtakeTime
		return posted.GetHTMLURL(), err
	})
	if overtaken {
		url = cmp.Or(reconcile(ctx, r, original), url)
	}
	return url, err
}

// originalReview returns the address of the App's oldest review with a key, if
// there is one, and withdraws the later ones.
func (r *Repo) originalReview(ctx context.Context, api *gh.Client, self Identity, number int, key string) (url string, err error) {
	reviews, err := r.reviews(ctx, api, number)
	for _, v := range reviews {
		switch {
		case err != nil || !self.Wrote(v.Author, v.Body, key):
		case url == "":
			url = v.URL
		default:
			err = r.withdraw(ctx, api, number, v.ID, url)
		}
	}
	return url, err
}

// withdraw empties the copy of a review, since GitHub cannot delete one. Its
// marker goes last, so that an attempt which is cut off is repeated.
func (r *Repo) withdraw(ctx context.Context, api *gh.Client, number int, id int64, original string) error {
	comments, err := r.reviewComments(ctx, api, number, time.Time{})
	if err != nil {
		return err
	}
	for _, c := range comments {
		if c.ReviewID != id {
			continue
		}
		if _, err := api.PullRequests.DeleteComment(ctx, r.repo.Owner, r.repo.Name, c.ID); rest.Allow(err, http.StatusNotFound) != nil {
			return err
		}
	}
	_, _, err = api.PullRequests.UpdateReview(ctx, r.repo.Owner, r.repo.Name, number, id, "Withdrawn: a copy of "+original)
	return err
}

func (c InlineComment) draft() *gh.DraftReviewComment {
	draft := &gh.DraftReviewComment{Path: &c.Path, Body: new(fit(c.Body)), Line: &c.Line, Side: new("RIGHT")}
	if c.StartLine != 0 && c.StartLine != c.Line {
		draft.StartLine, draft.StartSide = &c.StartLine, draft.Side
	}
	return draft
}
