// Package findings keeps a pull request's review ledger and GitHub in step.
//
// Findings go out as one review. Each is first claimed in the ledger, and
// counts as posted only once GitHub has the review, so neither a crash nor a
// second review at the same time can lose or repeat one. What comes back is the
// state of their threads: a person who resolves one dismisses its finding, and
// the App resolves those that are fixed or refuted.
package findings

import (
	"context"

	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/review"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Board is the findings of one pull request.
type Board struct {
	store  *store.Store
	client *github.Client
	repo   *github.Repo
	repoID int64
	pull   int
}

// On returns the board of a target's pull request.
func On(s *store.Store, client *github.Client, target *task.Target) Board {
	return Board{s, client, client.Repo(target.GitHub), target.GitHub.ID, target.Pull.Number}
}

// Ledger returns the ledger as it is stored.
func (b Board) Ledger(ctx context.Context) (*review.Ledger, error) {
	return b.store.Ledger(ctx, b.repoID, b.pull)
}

// update changes the ledger in a transaction, and returns the result. change
// may run more than once.
func (b Board) update(ctx context.Context, change func(*review.Ledger)) (after *review.Ledger, err error) {
	err = b.store.Write(ctx, func(tx store.Tx) error {
		return tx.UpdateLedger(ctx, b.repoID, b.pull, func(ledger *review.Ledger) {
			change(ledger)
			after = ledger
		})
	})
	return after, err
}
