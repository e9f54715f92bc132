package runner

import (
	"context"
	"io"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/fan"
	"github.com/moltenhub-app/moltenhub/runner/findings"
	"github.com/moltenhub-app/moltenhub/runner/review"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// postReview posts one review on the commit that was read, and resolves the
// App's threads that are settled.
func (r *run) postReview(ctx context.Context) (task.Move, error) {
	t, target := r.task, r.task.Primary()
	if t.Choices.Unposted {
		return task.Finish(task.Reviewed, "The review was not posted."), nil
	}
	var landing findings.Landing
	work := fan.Out(ctx)
	work.Go(func(ctx context.Context) (err error) {
		landing.Head, landing.Rewritten, err = r.headSince(ctx, target, t.Passes.Reviewed)
		return err
	})
	if len(t.Passes.Open) > 0 {
		work.Go(func(ctx context.Context) error {
			return r.diff(ctx, target, t.Passes.MergeBase, t.Passes.Reviewed, func(text io.Reader) (err error) {
				landing.Diff, err = review.ParseDiff(text)
				return err
			})
		})
	}
	if err := work.Wait(); err != nil {
		return task.Move{}, err
	}
	url, err := r.board().Post(ctx, t, landing)
	if err != nil {
		return task.Move{}, err
	}
	t.Passes.URL = url
	if err := r.board().Resolve(ctx); failure.Is(err, failure.Transient) {
		return task.Move{}, err
	} else if err != nil {
		t.Warn("The threads of settled findings are still open. " + failure.Of(err).Cause)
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

// headSince returns a pull request's newest commit, and whether a force push
// has taken an earlier one out of it.
func (r *run) headSince(ctx context.Context, target *task.Target, earlier string) (head string, rewritten bool, err error) {
	pull, err := r.github(target).Pull(ctx, target.Pull.Number)
	if err != nil || pull.HeadSHA == earlier {
		return earlier, false, err
	}
	if head, err = r.pullHead(ctx, target); err != nil {
		return "", false, err
	}
	common, err := r.mirror(target).MergeBase(ctx, earlier, head)
	return head, common != earlier, err
}
