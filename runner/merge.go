package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/review"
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

	if ok, missing := review.MayMerge(facts); !ok {
		watch := target.Watch
		facts.Green = facts.Green || watch.Verdict.Outcome == checks.Running || watch.Verdict.Outcome == checks.AwaitingApproval
		facts.Votes = append(facts.Votes, review.Vote{Writer: true, State: "APPROVED", Commit: facts.Head, At: time.Now()})
		if hope, reason := review.MayMerge(facts); !hope {
			return refuse(reason)
		}
		if time.Since(watch.Since) > checks.MaxWait {
			return refuse(missing)
		}
		return task.Wait(r.nextLook(watch.Since, watch.Verdict.Deadline), "Not merged yet. "+missing), nil
	}
	if concluded, err := r.reporter.Concluded(ctx, t); err != nil || !concluded {
		return task.Wait(time.Now().Add(ownCheckPause), "Merging."), err
	}
	err = r.github(target).Merge(ctx, target.Pull.Number, facts.Head, target.Settings.Review.MergeMethod)
	if errors.Is(err, github.ErrHeadMoved) || errors.Is(err, github.ErrNotMergeable) {
		return refuse(failure.Of(err).Cause)
	}
	if err != nil {
		return task.Move{}, err
	}
	target.Pull.State = task.Merged
	return r.pullGone(ctx), nil
}

func (r *run) mergeFacts(ctx context.Context, target *task.Target) (review.MergeFacts, error) {
	pull, err := r.look(ctx, target)
	if err != nil {
		return review.MergeFacts{}, err
	}
	repo := r.github(target)
	reviews, err := repo.Reviews(ctx, target.Pull.Number)
	if err != nil {
		return review.MergeFacts{}, err
	}
	var people []string
	for _, one := range slices.DeleteFunc(slices.Clone(reviews), func(one github.Review) bool { return one.Bot }) {
		people = append(people, one.Author)
	}
	writer, err := writers(ctx, repo, people)
	if err != nil {
		return review.MergeFacts{}, err
	}
	// Another review may have found something since this task's last pass.
	ledger, err := r.store.Ledger(ctx, target.GitHub.ID, target.Pull.Number)
	if err != nil {
		return review.MergeFacts{}, err
	}
	passes := r.task.Passes
	facts := review.MergeFacts{
		Permitted: r.opts.Ceilings.AutoMerge, Enabled: target.Settings.Review.AutoMerge,
		Open: pull.Open, Draft: pull.Draft, Fork: pull.Fork, OwnPull: target.Pull.Own, Head: target.Head,
		Reviewed: passes.Commit, Clean: passes.Clean() && len(ledger.Open()) == 0, Unread: passes.Answer.Unread,
		Green: target.Watch.Verdict.Outcome == checks.Green,
	}
	for _, one := range reviews {
		facts.Votes = append(facts.Votes, review.Vote{Author: one.Author, Bot: one.Bot, Writer: writer[one.Author], State: one.State, Commit: one.Commit, At: one.At})
	}
	return facts, nil
}
