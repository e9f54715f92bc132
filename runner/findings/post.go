package findings

import (
	"context"
	"errors"
	"slices"

	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/review"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Landing is the pull request as a review finds it.
type Landing struct {
	Diff *review.Diff // of the reviewed commit; needed only for open findings
	Head string
	// Rewritten says that a force push has taken the reviewed commit away.
	// GitHub then takes the review only on Head, where its lines mean nothing.
	Rewritten bool
}

// Post posts the review of a task's passes, once, and returns its address.
func (b Board) Post(ctx context.Context, t *task.Task, on Landing) (url string, err error) {
	mine := review.Claim{Task: t.ID, Review: t.Passes.Key}
	summary := report.Review{Passes: t.Passes, Head: on.Head}
	if len(t.Passes.Open) > 0 {
		if summary.Fresh, err = b.claim(ctx, mine, t.Passes.Open); err != nil {
			return "", err
		}
	}
	posting := github.NewReview{Key: mine.Review, Commit: t.Passes.Reviewed}
	if on.Rewritten {
		posting.Commit = on.Head
	}
	for _, entry := range summary.Fresh {
		at, ok := on.Diff.Anchor(entry.Finding)
		if !ok || entry.Outdated || on.Rewritten {
			summary.Strays = append(summary.Strays, entry)
			continue
		}
		posting.Comments = append(posting.Comments, github.InlineComment{
			Path: at.Path, StartLine: at.StartLine, Line: at.Line, Body: report.InlineFinding(entry.Finding) + "\n\n" + github.Marker(key(entry.ID)),
		})
	}
	posting.Body = report.ReviewBody(summary)
	if url, err = b.repo.PostReview(ctx, b.pull, posting); err == nil && len(summary.Fresh) > 0 {
		_, err = b.update(ctx, func(ledger *review.Ledger) { ledger.Release(mine, true) })
	}
	return url, err
}

// claim takes the findings that are this review's to post. First it settles the
// claims that were left behind: GitHub knows whether their reviews got through.
func (b Board) claim(ctx context.Context, mine review.Claim, open []review.Entry) (fresh []review.Entry, err error) {
	ledger, err := b.Ledger(ctx)
	if err != nil || len(ledger.Unposted()) == 0 {
		return nil, err
	}
	// Asked before the reviews are read, so that a task cannot post and end in between.
	abandoned := map[review.Claim]bool{}
	for _, entry := range ledger.Unposted() {
		if _, known := abandoned[entry.Claim]; !known && entry.MayBePosted() {
			if abandoned[entry.Claim], err = b.abandoned(ctx, entry.Claim); err != nil {
				return nil, err
			}
		}
	}
	me, err := b.client.Identity(ctx)
	if err != nil {
		return nil, err
	}
	reviews, err := b.repo.Reviews(ctx, b.pull)
	if err != nil {
		return nil, err
	}
	posted := func(claim review.Claim) bool {
		return slices.ContainsFunc(reviews, func(r github.Review) bool { return me.Wrote(r.Author, r.Body, claim.Review) })
	}
	_, err = b.update(ctx, func(ledger *review.Ledger) {
		for claim, isAbandoned := range abandoned {
			if isAbandoned || posted(claim) {
				ledger.Release(claim, posted(claim))
			}
		}
		if !posted(mine) {
			fresh = ledger.Claim(mine, open)
		}
	})
	return fresh, err
}

// abandoned reports whether the task behind a claim has stopped trying to post it.
func (b Board) abandoned(ctx context.Context, claim review.Claim) (bool, error) {
	t, err := b.store.Task(ctx, claim.Task)
	if errors.Is(err, store.ErrNotFound) {
		return true, nil
	}
	return err == nil && (t.Status.Ended() || t.Passes.Key != claim.Review), err
}
