package runner

import (
	"context"
	"errors"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/brief"
	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/fan"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/review"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// ownCheckPause is the wait for the App's own check to conclude, which the
// branch may require before a merge.
const ownCheckPause = 250 * time.Millisecond

// merge merges a pull request whose repository asks for that, if nothing
// stands against it. It waits for running checks and for an approval, and
// otherwise says why it did not merge.
func (r *run) merge(ctx context.Context) (task.Move, error) {
	t, target := r.task, r.task.Primary()
	facts, err := r.mergeFacts(ctx, target)
	if err != nil {
		return task.Move{}, err
	}
	if !target.HasOpenPull() {
		return r.pullGone(ctx), nil
	}
	refuse := func(reason string) (task.Move, error) {
		if t.Kind == task.Review {
			return task.Finish(task.Reviewed, "Not merged. "+reason), nil
		}
		return task.Finish(task.Published, "Not merged. "+reason), nil
	}

	if ok, obstacle := review.MayMerge(facts); !ok {
		watch := target.Watch
		if !obstacle.Passing || time.Since(watch.Since) > checks.MaxWait {
			return refuse(obstacle.Reason)
		}
		return task.Wait(r.nextLook(ctx, watch.Since, watch.Verdict.Deadline), "Not merged yet. "+obstacle.Reason), nil
	}
	if concluded, err := r.reporter.Concluded(ctx, t); err != nil || !concluded {
		return task.Wait(time.Now().Add(ownCheckPause), "Merging."), err
	}
	// What has been asked for since the last look belongs in the merge.
	if joined, err := r.store.Joined(ctx, t); err != nil || len(joined)+len(t.Unheard()) > 0 && t.Kind == task.Change {
		return task.Go(task.StepFollowUp), err
	}
	if changing, err := r.beingChanged(ctx, target); err != nil {
		return task.Move{}, err
	} else if changing {
		return refuse("Another task is changing the pull request.")
	}
	err = r.github(target).Merge(ctx, target.Pull.Number, facts.Head, target.Settings.Review.MergeMethod, r.mergeMessage(target))
	if errors.Is(err, github.ErrHeadMoved) || errors.Is(err, github.ErrNotMergeable) {
		return refuse(failure.Of(err).Cause)
	}
	if err != nil {
		return task.Move{}, err
	}
	target.Pull.State = task.Merged
	return r.pullGone(ctx), nil
}

// beingChanged reports whether another task has work under way for a target's pull request.
func (r *run) beingChanged(ctx context.Context, target *task.Target) (bool, error) {
	active, err := r.store.Tasks(ctx, task.Selector{Repo: target.GitHub.ID, Number: target.Pull.Number, Kind: task.Change, Active: true}, 1)
	return len(active) > 0 && !active[0].Step.Watches(), err
}

// mergeFacts reads everything afresh, the settings too: the wait may have been long.
func (r *run) mergeFacts(ctx context.Context, target *task.Target) (review.MergeFacts, error) {
	var (
		pull    github.Pull
		votes   []review.Vote
		current settings.Settings
		ledger  *review.Ledger
	)
	// Read here, since look changes the target.
	repo, where, number, board := r.github(target), target.GitHub, target.Pull.Number, r.board()
	work := fan.Out(ctx)
	work.Go(func(ctx context.Context) (err error) {
		pull, err = r.look(ctx, target)
		return err
	})
	work.Go(func(ctx context.Context) (err error) {
		votes, err = readVotes(ctx, repo, number)
		return err
	})
	work.Go(func(ctx context.Context) (err error) {
		current, err = r.Settings(ctx, where)
		return err
	})
	work.Go(func(ctx context.Context) (err error) {
		// Another review may have found something since this task's last pass.
		ledger, err = board.Ledger(ctx)
		return err
	})
	if err := work.Wait(); err != nil {
		return review.MergeFacts{}, err
	}
	current = r.task.Settings(current)
	target.Settings.Review.MergeMethod = current.Review.MergeMethod
	passes, outcome := r.task.Passes, target.Watch.Verdict.Outcome
	return review.MergeFacts{
		Permitted: r.opts.Ceilings.AutoMerge, Enabled: current.Review.AutoMerge,
		Open: pull.Open, Draft: pull.Draft, Fork: pull.Fork, OwnPull: target.Pull.Own, Head: target.Head,
		Reviewed: passes.Reviewed, Retargeted: passes.Base != target.Base,
		Clean: passes.Clean() && len(ledger.Open()) == 0, Unread: passes.Answer.Unread,
		Green: outcome == checks.Green && !target.Held(), Running: outcome == checks.Running || outcome == checks.AwaitingApproval,
		Votes: votes,
	}, nil
}

func readVotes(ctx context.Context, repo *github.Repo, number int) ([]review.Vote, error) {
	reviews, err := repo.Reviews(ctx, number)
	if err != nil {
		return nil, err
	}
	var people []string
	for _, one := range reviews {
		if !one.Bot {
			people = append(people, one.Author)
		}
	}
	writer, err := brief.Writers(ctx, repo, people)
	votes := make([]review.Vote, len(reviews))
	for i, one := range reviews {
		votes[i] = review.Vote{Author: one.Author, Bot: one.Bot, Writer: writer[one.Author], State: one.State, Commit: one.Commit, At: one.At}
	}
	return votes, err
}
