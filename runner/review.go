package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/fan"
	"github.com/moltenhub-app/moltenhub/runner/findings"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/prompt"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/review"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// The most of a diff, and of its file names, that go into a prompt. The
// reviewer reads the rest with git.
const (
	maxPromptDiff  = 160 << 10
	maxPromptFiles = 2000
)

// scope is what a pass was given. It is an artifact.
type scope struct {
	Files []review.File `json:"files"`
	// After is the last event of the transcript before the pass.
	After int64 `json:"after"`
}

func (r *run) board() findings.Board { return findings.On(r.store, r.opts.GitHub, r.task.Primary()) }

// wantsPass reports whether the App's own pull request is due a review pass.
func (r *run) wantsPass() bool {
	target, passes := r.task.Primary(), r.task.Passes
	return target.Pull.Own && target.HasOpenPull() && target.Settings.Review.Level.Passes() > 0 &&
		passes.Stopped == "" && passes.Reviewed != target.Head
}

// setPass sets the turn for one review pass. The reviewer gets a new
// conversation and a new checkout, so it owes nothing to the author or to the
// pass before, except what the ledger says.
func (r *run) setPass(ctx context.Context) (task.Move, error) {
	t, target := r.task, r.task.Primary()
	angles := review.Angles()
	pass := prompt.Pass{Number: t.Passes.Done + 1, Angle: angles[t.Passes.Done%len(angles)], Head: target.Head}
	if t.Kind == task.Review {
		pass.Focus = t.Orders[0].Text
	} else {
		// The task may have queued for long, and a newer commit is checked first.
		if err := r.catchUp(ctx); err != nil || target.Head != pass.Head {
			return task.Go(task.StepChecks), err
		}
		pass.Orders = t.Orders
	}

	var given scope
	work := fan.Out(ctx)
	work.Go(func(ctx context.Context) (err error) {
		given.Files, err = r.readChange(ctx, target, &pass)
		return err
	})
	work.Go(func(ctx context.Context) error {
		verdict, err := r.verdict(ctx, target)
		if pass.Checks = report.Verdict(verdict); len(target.Watch.BaseFails) > 0 {
			pass.Checks += "; the base branch too fails " + report.Names(target.Watch.BaseFails)
		}
		return err
	})
	work.Go(func(ctx context.Context) (err error) {
		given.After, err = r.store.LastEvent(ctx, t.ID)
		return err
	})
	if !t.Subject.IsPull {
		work.Go(func(ctx context.Context) error { return r.readPull(ctx, target, &pass) })
	}
	if err := work.Wait(); err != nil {
		return task.Move{}, err
	}
	data, err := json.Marshal(given)
	if err != nil {
		return task.Move{}, err
	}
	r.put(ctx, store.Scope, data)

	level := cmp.Or(settings.Level(t.Passes.Level), target.Settings.Review.Level)
	t.Passes.Limit = max(1, min(level.Passes(), r.opts.Ceilings.ReviewLevel.Passes()))
	t.Passes.Commit, t.Passes.Base, t.Passes.MergeBase = target.Head, target.Base, pass.MergeBase
	r.sites.DropWorkspace()
	return r.setTurn(ctx, task.Inspect, prompt.Review(pass)), nil
}

// readPull fills in what the brief lacks when it is about an issue.
func (r *run) readPull(ctx context.Context, target *task.Target, pass *prompt.Pass) error {
	repo := r.github(target)
	pull, err := repo.Pull(ctx, target.Pull.Number)
	if err != nil {
		return err
	}
	pass.Description = pull.Title + "\n\n" + pull.Body
	comments, err := repo.Comments(ctx, pull.Number)
	if err != nil {
		return err
	}
	pass.Discussion, _, err = r.reader.Admissible(ctx, repo, comments, task.Order{Requester: r.task.Requester(), At: time.Now()})
	return err
}

// readChange fills in the findings so far and the diff, and returns the diff's
// files. It is made in the mirror, from the true merge base, since GitHub's own
// is cut short for large pull requests.
func (r *run) readChange(ctx context.Context, target *task.Target, pass *prompt.Pass) (files []review.File, err error) {
	dismissed := review.Dismissals(pass.Focus)
	ledger, err := r.board().Dismiss(ctx, dismissed...)
	if err != nil {
		return nil, err
	}
	for _, id := range slices.DeleteFunc(dismissed, ledger.Has) {
		r.task.Warn("There is no finding " + markdown.Code(markdown.Line(id, 20)) + " to dismiss.")
	}
	pass.Open = ledger.Open()
	pass.Settled = slices.DeleteFunc(slices.Clone(ledger.Entries), func(e review.Entry) bool { return e.State == review.Open })

	// A further pass over the same commit reads the same diff.
	if pass.MergeBase = r.task.Passes.MergeBase; r.task.Passes.Reviewed != target.Head {
		base, err := r.tip(ctx, target, target.Base)
		if err != nil {
			return nil, err
		}
		if pass.MergeBase, err = r.mirror(target).MergeBase(ctx, base, target.Head); err != nil {
			return nil, err
		}
	}
	err = r.diff(ctx, target, pass.MergeBase, target.Head, func(diff io.Reader) (err error) {
		pass.Diff, files, err = review.Excerpt(diff, maxPromptDiff, ledger.Coverage)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, failure.New(failure.User, "The pull request changes nothing, so there is nothing to review.", "Push a change and ask again.")
	}
	_, omitted := ledger.Coverage.After(files, nil, review.Trail{})
	pass.Omitted = omitted[:min(len(omitted), maxPromptFiles)]
	if ledger.Commit != "" && ledger.Commit != target.Head {
		changed := ledger.Coverage.Changed(files)
		pass.Since, pass.Changed = ledger.Commit, changed[:min(len(changed), maxPromptFiles)]
	}
	return files, nil
}

// diff streams the diff between two commits or trees to read.
func (r *run) diff(ctx context.Context, target *task.Target, from, to string, read func(io.Reader) error) error {
	out, in := io.Pipe()
	work := fan.Out(ctx)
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
