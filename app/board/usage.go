package board

import (
	"context"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/spend"
	"github.com/moltenhub-app/moltenhub/runner/store"
)

// Usage returns what each repository has used on each day from since on.
func (b *Board) Usage(ctx context.Context, since time.Time, repository string) ([]spend.Day, error) {
	repos, err := b.scope(ctx, repository)
	if err != nil {
		return nil, err
	}
	return b.runner.Ledger().Days(ctx, spend.Query{From: since, Repos: repos})
}

// Pulls returns what became of the pull requests that the App opened from since on.
func (b *Board) Pulls(ctx context.Context, since time.Time, repository string) ([]store.PullCount, error) {
	repos, err := b.scope(ctx, repository)
	if err != nil {
		return nil, err
	}
	return b.store.PullCounts(ctx, since, repos)
}
