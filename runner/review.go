package runner

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/prompt"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/review"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/workspace"
)

// The most of a diff, and of its file names, that go into a prompt. The
// reviewer reads the rest with git.
const (
	maxPromptDiff  = 160 << 10
	maxPromptFiles = 2000
)

// wantsPass reports whether the App's own pull request is due a review pass.
func (r *run) wantsPass() bool {
	target, passes := r.task.Primary(), r.task.Passes
	return target.Pull.Own && target.HasOpenPull() && target.Settings.Review.Level.Passes() > 0 &&
		passes.Stopped == "" && passes.Commit != target.Head
}

// setPass sets the turn for one review pass. The reviewer gets a new
// conversation and a new checkout, so it owes nothing to the author or to the
// pass before, except what the ledger says.
func (r *run) setPass(ctx context.Context) (task.Move, error) {
	t, target := r.task, r.task.Primary()
	angles := review.Angles()
	pass := prompt.Pass{Number: t.Passes.Done + 1, Angle: angles[t.Passes.Done%len(angles)].Brief, Head: target.Head}
	if t.Kind == task.Review {
		pass.Focus = t.Orders[0].Text
	}

	var ledger *review.Ledger
	work := together(ctx)
	work.Go(func(ctx context.Context) (err error) {
		ledger, err = r.withDismissals(ctx, target)
		return err
	})
	work.Go(func(ctx context.Context) error {
		verdict, err := r.verdict(ctx, target)
		pass.Checks = report.Verdict(verdict)
		return err
	})
	work.Go(func(ctx context.Context) error { return r.readChange(ctx, target, &pass) })
	if !t.Subject.IsPull {
		work.Go(func(ctx context.Context) error {
			pull, err := r.github(target).Pull(ctx, target.Pull.Number)
			pass.Description = pull.Title + "\n\n" + pull.Body
			return err
		})
	}
	if err := work.Wait(); err != nil {
		return task.Move{}, err
	}
	for _, entry := range ledger.Entries {
		if entry.State == review.Open {
			pass.Open = append(pass.Open, entry)
		} else {
			pass.Settled = append(pass.Settled, entry)
		}
	}
	if changes := r.changedSince(ctx, target, ledger.Commit); len(changes) > 0 {
		pass.Since = ledger.Commit
		for _, change := range changes[:min(len(changes), maxPromptFiles)] {
			pass.Changed = append(pass.Changed, change.Path)
		}
	}

	level := cmp.Or(settings.Level(t.Passes.Level), target.Settings.Review.Level)
	t.Passes.Limit = max(1, min(level.Passes(), r.opts.Ceilings.ReviewLevel.Passes()))
	t.Passes.Commit, t.Passes.MergeBase = target.Head, pass.MergeBase
	r.dropWorkspace()
	return r.setTurn(ctx, task.Inspect, prompt.Review(pass)), nil
}

// readChange fills in a pass's diff. It is made in the mirror, from the true
// merge base, since GitHub's own is cut short for large pull requests.
func (r *run) readChange(ctx context.Context, target *task.Target, pass *prompt.Pass) error {
	base, err := r.tip(ctx, target, target.Base)
	if err != nil {
		return err
	}
	if pass.MergeBase, err = r.mirror(target).MergeBase(ctx, base, target.Head); err != nil {
		return err
	}
	err = r.diff(ctx, target, pass.MergeBase, target.Head, func(diff io.Reader) (err error) {
		pass.Diff, pass.Omitted, err = review.Excerpt(diff, maxPromptDiff)
		return err
	})
	if err == nil && pass.Diff == "" && len(pass.Omitted) == 0 {
		return failure.New(failure.User, "The pull request changes nothing, so there is nothing to review.", "Push a change and ask again.")
	}
	pass.Omitted = pass.Omitted[:min(len(pass.Omitted), maxPromptFiles)]
	return err
}

// diff streams the diff between two commits or trees to read.
func (r *run) diff(ctx context.Context, target *task.Target, from, to string, read func(io.Reader) error) error {
	out, in := io.Pipe()
	work := together(ctx)
	work.Go(func(ctx context.Context) error {
		err := r.mirror(target).Diff(ctx, from, to, in)
		in.CloseWithError(err)
		return err
	})
	work.Go(func(context.Context) error {
		err := read(out)
		out.CloseWithError(err)
		return err
	})
	return work.Wait()
}

// changedSince lists the files that differ between an earlier head and the
// present one. After a force push the earlier head may be gone for good, and
// then the pass simply reads everything.
func (r *run) changedSince(ctx context.Context, target *task.Target, earlier string) []workspace.FileChange {
	if earlier == "" || earlier == target.Head {
		return nil
	}
	changes, _ := r.mirror(target).Changed(ctx, earlier, target.Head)
	return changes
}

// assess enters a pass in the pull request's ledger and decides whether the
// loop goes on.
func (r *run) assess(ctx context.Context) (task.Move, error) {
	t := r.task
	if t.Turn.Answer != "" {
		if err := r.enterPass(ctx); err != nil {
			return task.Move{}, err
		}
	}
	if t.Kind == task.Review && t.Passes.Stopped == "" {
		return task.Go(task.StepReview), nil
	}
	return task.Go(task.StepPost), nil
}

func (r *run) enterPass(ctx context.Context) error {
	t, target := r.task, r.task.Primary()
	answer, err := review.Parse(t.Turn.Answer)
	if err != nil {
		return err
	}
	rehearsal, err := r.store.Ledger(ctx, target.GitHub.ID, target.Pull.Number)
	if err != nil {
		return err
	}
	files := map[string][]byte{}
	pass := review.Pass{Commit: t.Passes.Commit, Renames: map[string]string{}, Source: func(path string) []byte {
		if _, read := files[path]; !read {
			// A path that cannot be read costs the finding only its fingerprint.
			files[path], _ = r.mirror(target).ReadFile(ctx, t.Passes.Commit, path)
		}
		return files[path]
	}}
	for _, change := range r.changedSince(ctx, target, rehearsal.Commit) {
		if change.Status == workspace.Renamed {
			pass.Renames[change.OldPath] = change.Path
		}
	}
	// This reads the files, which keeps git out of the transaction below.
	rehearsal.Apply(answer, pass)

	before, repairs := t.Passes, t.Kind == task.Change
	r.dropWorkspace()
	t.Turn.Answer = ""
	r.stage(func(tx store.Tx) error {
		return tx.UpdateLedger(ctx, target.GitHub.ID, target.Pull.Number, func(ledger *review.Ledger) {
			t.Passes = before.Record(answer, ledger.Apply(answer, pass), ledger, repairs)
			if repairs || t.Passes.Stopped != "" {
				// Claimed here, so that a review running beside this one cannot post them too.
				t.Passes.New = ledger.Unposted()
				for _, entry := range t.Passes.New {
					ledger.MarkPosted(entry.ID)
				}
			}
		})
	})
	return r.checkpoint(ctx)
}

func hasEntry(entries []review.Entry, id string) bool {
	return slices.ContainsFunc(entries, func(e review.Entry) bool { return e.ID == id })
}
