package board

import (
	"context"
	"errors"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/runner/clock"
	"github.com/moltenhub-app/moltenhub/runner/review"
	"github.com/moltenhub-app/moltenhub/runner/spend"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Events returns up to limit events that follow the one numbered after.
func (t Task) Events(ctx context.Context, after int64, limit int) ([]store.Event, error) {
	return t.board.store.Events(ctx, t.ID, after, limit)
}

// LastEvents returns the end of the transcript.
func (t Task) LastEvents(ctx context.Context, limit int) ([]store.Event, error) {
	return t.board.store.LastEvents(ctx, t.ID, limit)
}

// Usage returns what the task has used.
func (t Task) Usage(ctx context.Context) (spend.Total, error) {
	return t.board.runner.Ledger().Total(ctx, spend.Query{Task: t.ID})
}

// Patch returns the work that could not be pushed.
func (t Task) Patch(ctx context.Context) ([]byte, error) {
	patch, err := t.board.store.Artifact(ctx, t.ID, store.Patch)
	return patch, absent(err)
}

// Diffs returns what the task's latest commits changed, newest first, after any
// work that could not be pushed, which has no SHA.
func (t Task) Diffs(ctx context.Context, limit int) ([]store.Diff, error) {
	diffs, err := t.board.store.Diffs(ctx, t.ID, limit)
	if err != nil {
		return nil, err
	}
	patch, err := t.Patch(ctx)
	if errors.Is(err, auth.ErrNotFound) {
		return diffs, nil
	}
	return append([]store.Diff{{At: t.UpdatedAt, Title: t.Result.Title, Patch: string(patch)}}, diffs...), err
}

// Findings returns every finding on the pull request that the task has reviewed.
func (t Task) Findings(ctx context.Context) ([]review.Entry, error) {
	if t.Passes.Done == 0 {
		return nil, nil
	}
	ledger, err := t.board.store.Ledger(ctx, t.Primary().GitHub.ID, t.Primary().Pull.Number)
	if err != nil {
		return nil, err
	}
	return ledger.Entries, nil
}

// Follow calls see with the task and its events past after whenever there may be
// news, until the task ends or the viewer may no longer see it.
func (t Task) Follow(ctx context.Context, after int64, see func(context.Context, Task, []store.Event) error) error {
	return absent(t.board.runner.Follow(ctx, t.ID, after, func(latest *task.Task, events []store.Event) error {
		renewed, err := auth.Renew(ctx)
		if err != nil {
			return err
		}
		now, err := t.board.Open(renewed, latest)
		if err != nil {
			return err
		}
		if err := see(renewed, now, events); err != nil {
			return err
		}
		return clock.Sleep(ctx, settle)
	}))
}
