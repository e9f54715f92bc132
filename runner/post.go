package runner

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/review"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// postReview posts one review on the commit that was read, and resolves the
// App's threads that are settled.
func (r *run) postReview(ctx context.Context) (task.Move, error) {
	t, target := r.task, r.task.Primary()
	var diff *review.Diff
	if len(t.Passes.New) > 0 {
		err := r.diff(ctx, target, t.Passes.MergeBase, t.Passes.Commit, func(text io.Reader) (err error) {
			diff, err = review.ParseDiff(text)
			return err
		})
		if err != nil {
			return task.Move{}, err
		}
	}
	posting := github.NewReview{Key: fmt.Sprintf("review/%s/%d/%d", t.ID, t.Heard, t.Passes.Done), Commit: t.Passes.Commit}
	var inline []review.Entry
	for _, entry := range t.Passes.New {
		if at, ok := diff.Anchor(entry.Finding); ok && !entry.Outdated {
			inline = append(inline, entry)
			posting.Comments = append(posting.Comments, github.InlineComment{
				Path: at.Path, StartLine: at.StartLine, Line: at.Line, Body: report.InlineFinding(entry.Finding) + "\n\n" + findingMarker(entry.ID),
			})
		}
	}
	strays := slices.DeleteFunc(slices.Clone(t.Passes.New), func(e review.Entry) bool { return hasEntry(inline, e.ID) })
	posting.Body = report.ReviewBody(t.Passes, strays)

	work := together(ctx)
	work.Go(func(ctx context.Context) (err error) {
		t.Passes.URL, err = r.github(target).PostReview(ctx, target.Pull.Number, posting)
		return err
	})
	work.Go(func(ctx context.Context) error { return r.resolveSettled(ctx, target) })
	if err := work.Wait(); err != nil {
		return task.Move{}, err
	}

	switch {
	case t.Kind == task.Change && len(t.Passes.Open) > 0 && t.Passes.Reversal == nil:
		return r.toRepair(task.FixFindings), nil
	case t.Kind == task.Change:
		return task.Go(task.StepChecks), nil
	case target.Settings.Review.AutoMerge:
		return task.Go(task.StepMerge), nil
	}
	return task.Finish(task.Reviewed, ""), nil
}

func findingMarker(id string) string { return github.Marker("finding/" + id) }

// threadsOf returns the App's thread for each of the entries that has one.
func (r *run) threadsOf(ctx context.Context, target *task.Target, entries []review.Entry) (map[string]github.Thread, error) {
	if !slices.ContainsFunc(entries, func(e review.Entry) bool { return e.Posted }) {
		return nil, nil
	}
	me, err := r.opts.GitHub.Identity(ctx)
	if err != nil {
		return nil, err
	}
	threads, err := r.github(target).Threads(ctx, target.Pull.Number)
	byFinding := map[string]github.Thread{}
	for _, thread := range threads {
		if len(thread.Comments) == 0 || thread.Comments[0].Author != me.Login {
			continue
		}
		for _, entry := range entries {
			if strings.HasSuffix(strings.TrimSpace(thread.Comments[0].Body), findingMarker(entry.ID)) {
				byFinding[entry.ID] = thread
			}
		}
	}
	return byFinding, err
}

func (r *run) resolveSettled(ctx context.Context, target *task.Target) error {
	ledger, err := r.store.Ledger(ctx, target.GitHub.ID, target.Pull.Number)
	if err != nil {
		return err
	}
	settled := slices.DeleteFunc(ledger.Entries, func(e review.Entry) bool { return e.State != review.Fixed && e.State != review.Refuted })
	threads, err := r.threadsOf(ctx, target, settled)
	if err != nil {
		return err
	}
	for _, thread := range threads {
		if !thread.Resolved {
			if err := r.github(target).ResolveThread(ctx, thread.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

// withDismissals returns a pull request's ledger, having dismissed each open
// finding whose thread someone with write access has resolved.
func (r *run) withDismissals(ctx context.Context, target *task.Target) (*review.Ledger, error) {
	ledger, err := r.store.Ledger(ctx, target.GitHub.ID, target.Pull.Number)
	if err != nil {
		return nil, err
	}
	threads, err := r.threadsOf(ctx, target, ledger.Open())
	if err != nil {
		return nil, err
	}
	var resolvers []string
	for _, thread := range threads {
		if thread.Resolved && thread.ResolvedBy != "" && thread.ResolvedBy != thread.Comments[0].Author {
			resolvers = append(resolvers, thread.ResolvedBy)
		}
	}
	if len(resolvers) == 0 {
		return ledger, nil
	}
	writer, err := writers(ctx, r.github(target), resolvers)
	if err != nil {
		return nil, err
	}
	err = r.store.Write(ctx, func(tx store.Tx) error {
		return tx.UpdateLedger(ctx, target.GitHub.ID, target.Pull.Number, func(current *review.Ledger) {
			for id, thread := range threads {
				if thread.Resolved && writer[thread.ResolvedBy] {
					current.Dismiss(id)
				}
			}
			ledger = current
		})
	})
	return ledger, err
}
