package findings

import (
	"context"
	"slices"

	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/review"
)

// key is in the marker that ends the first comment of a finding's thread.
func key(id string) string { return "finding/" + id }

// threads returns the App's thread for each of the entries that has one.
func (b Board) threads(ctx context.Context, entries []review.Entry) (map[string]github.Thread, error) {
	if !slices.ContainsFunc(entries, review.Entry.MayBePosted) {
		return nil, nil
	}
	me, err := b.client.Identity(ctx)
	if err != nil {
		return nil, err
	}
	threads, err := b.repo.Threads(ctx, b.pull)
	byFinding := map[string]github.Thread{}
	for _, thread := range threads {
		if len(thread.Comments) == 0 || thread.Comments[0].Author != me.Login {
			continue
		}
		for _, entry := range entries {
			if first := thread.Comments[0]; me.Wrote(first.Author, first.Body, key(entry.ID)) {
				byFinding[entry.ID] = thread
			}
		}
	}
	return byFinding, err
}

// Dismiss dismisses the findings with these ids, and each open one whose thread
// someone with write access has resolved. It returns the ledger.
func (b Board) Dismiss(ctx context.Context, ids ...string) (*review.Ledger, error) {
	ledger, err := b.Ledger(ctx)
	if err != nil {
		return nil, err
	}
	threads, err := b.threads(ctx, ledger.Open())
	if err != nil {
		return nil, err
	}
	writer := map[string]bool{}
	for id, thread := range threads {
		// GraphQL may name the App without its suffix, like a user of that name.
		who, app := thread.ResolvedBy, thread.Comments[0].Author
		if !thread.Resolved || who == "" || who == app || who+"[bot]" == app {
			continue
		}
		if _, known := writer[who]; !known {
			if writer[who], err = b.repo.CanWrite(ctx, who); err != nil {
				return nil, err
			}
		}
		if writer[who] {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return ledger, nil
	}
	return b.update(ctx, func(ledger *review.Ledger) {
		for _, id := range ids {
			ledger.Dismiss(id)
		}
	})
}

// Resolve resolves the threads of the findings that have been fixed or refuted.
func (b Board) Resolve(ctx context.Context) error {
	ledger, err := b.Ledger(ctx)
	if err != nil {
		return err
	}
	settled := ledger.Unresolved()
	threads, err := b.threads(ctx, settled)
	if err != nil || len(settled) == 0 {
		return err
	}
	for _, thread := range threads {
		if !thread.Resolved {
			if err := b.repo.ResolveThread(ctx, thread.ID); err != nil {
				return err
			}
		}
	}
	_, err = b.update(ctx, func(ledger *review.Ledger) { ledger.MarkResolved(settled) })
	return err
}
