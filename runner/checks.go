package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/fan"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

const afterRed = "Push a fix, give the agent a hint with `/agent`, or use `/agent retry` for more attempts."

// watchChecks reads where each pull request stands, and waits, repairs or
// moves on. What woke the task does not matter.
func (r *run) watchChecks(ctx context.Context) (task.Move, error) {
	t, now := r.task, time.Now()
	var (
		until   time.Time
		note    string
		repairs bool
	)
	waitFor := func(at time.Time, why string) {
		if until.IsZero() || at.Before(until) {
			until, note = at, why
		}
	}
	for _, target := range t.Targets {
		if !target.HasOpenPull() {
			continue
		}
		pull, err := r.look(ctx, target)
		if err != nil {
			return task.Move{}, err
		}
		if !target.HasOpenPull() {
			continue
		}
		watch := &target.Watch
		if watch.Conflicts, err = r.conflicts(ctx, target, pull); err != nil {
			return task.Move{}, err
		}
		switch outcome := watch.Verdict.Outcome; {
		case watch.Conflicts:
			return r.conflicted(target)
		case outcome == checks.Running || outcome == checks.AwaitingApproval:
			waitFor(r.nextLook(ctx, watch.Since, watch.Verdict.Deadline), report.Waiting(watch.Verdict))
		case outcome == checks.TimedOut:
			return task.Move{}, failure.New(failure.Infrastructure, "The checks "+report.Verdict(watch.Verdict)+".",
				"Start the missing checks or raise `checks.timeout`, then use `/agent retry`.")
		case outcome == checks.Red:
			next, err := r.blame(ctx, target)
			if err != nil {
				return task.Move{}, err
			}
			switch next {
			case rerunning:
				waitFor(r.nextLook(ctx, now, time.Time{}), report.Waiting(watch.Verdict))
			case comparing:
				waitFor(nextComparison(watch.Blamed, now), "The base branch is still running the check that failed, and may fail it too.")
			case repairing:
				repairs = true
			case reporting:
			}
		}
	}
	switch {
	case !slices.ContainsFunc(t.Targets, (*task.Target).HasOpenPull):
		return r.pullGone(ctx), nil
	case !until.IsZero():
		return task.Wait(until, note), nil
	case repairs:
		return r.toRepair(task.FixChecks), nil
	case r.wantsPass():
		return task.Go(task.StepReview), nil
	}
	return r.conclude()
}

// look brings a target up to date with its pull request and its checks.
func (r *run) look(ctx context.Context, target *task.Target) (pull github.Pull, err error) {
	var verdict checks.Verdict
	work := fan.Out(ctx)
	work.Go(func(ctx context.Context) (err error) {
		pull, err = r.github(target).Pull(ctx, target.Pull.Number)
		return err
	})
	work.Go(func(ctx context.Context) (err error) {
		verdict, err = r.verdict(ctx, target)
		return err
	})
	if err := work.Wait(); err != nil {
		return pull, err
	}
	if pull.Merged {
		target.Pull.State = task.Merged
	} else if !pull.Open {
		target.Pull.State = task.Closed
	}
	if pull.Open && (pull.HeadSHA != target.Head || pull.BaseRef != target.Base) {
		// Either someone has pushed, or the API has not yet heard of our own push. Git knows.
		head, err := r.pullHead(ctx, target)
		if err != nil {
			return pull, err
		}
		target.Base, target.Watch.BaseHead = pull.BaseRef, ""
		target.MoveTo(head, time.Now())
		if pull.HeadSHA != head {
			pull.Mergeable = nil
		}
		if verdict, err = r.verdict(ctx, target); err != nil {
			return pull, err
		}
	}
	target.Watch.Verdict = verdict
	return pull, nil
}

// verdict reads and judges the checks of a target's head.
func (r *run) verdict(ctx context.Context, target *task.Target) (checks.Verdict, error) {
	var (
		repo, watch, limits = r.github(target), &target.Watch, target.Settings.Checks
		policy              = checks.Policy{Ignore: limits.Ignore, Grace: limits.Grace, Timeout: limits.Timeout, OwnName: report.CheckName}
		snapshot            checks.Snapshot
	)
	work := fan.Out(ctx)
	work.Go(func(ctx context.Context) (err error) {
		snapshot, err = repo.Checks(ctx, target.Head)
		return err
	})
	work.Go(func(ctx context.Context) error {
		base, err := repo.Branch(ctx, target.Base)
		policy.Required = base.Required
		return err
	})
	if watch.Previous != "" {
		work.Go(func(ctx context.Context) error {
			previous, err := repo.Checks(ctx, watch.Previous)
			if err == nil {
				watch.Previous, watch.Expected = "", previous.Names()
			}
			return err
		})
	}
	if err := work.Wait(); err != nil {
		return checks.Verdict{}, err
	}
	me, err := r.opts.GitHub.Identity(ctx)
	policy.OwnApp, policy.Expected, policy.Partial = me.AppID, watch.Expected, !watch.Complete
	for _, check := range watch.Reran {
		policy.Reran = append(policy.Reran, check.ID)
	}
	return checks.Judge(snapshot, policy, watch.Since, time.Now()), err
}

// pullGone ends a task whose pull requests were closed without an event saying so.
func (r *run) pullGone(ctx context.Context) task.Move {
	r.task.Forget()
	r.stage(func(tx store.Tx) error { return tx.DeleteArtifacts(ctx, r.task.ID) })
	return r.task.PullEnding()
}

// conclude follows the last verdict and the last review pass of a change.
func (r *run) conclude() (task.Move, error) {
	for _, target := range r.task.Targets {
		if failed := target.Watch.BaseFails; target.HasOpenPull() && target.Watch.Verdict.Outcome == checks.Red {
			return task.Move{}, failure.New(failure.User,
				fmt.Sprintf("The checks are red, but the base branch fails them too, so no repair was tried: %s.", report.Names(failed)),
				"Fix the base branch, or ask for it here with `/agent fix the build`.")
		}
	}
	if r.task.Primary().Settings.Review.AutoMerge && r.task.Passes.Done > 0 {
		return task.Go(task.StepMerge), nil
	}
	return task.Finish(task.Published, ""), nil
}

// nextLook returns when to look again if no event comes.
func (r *run) nextLook(ctx context.Context, since, deadline time.Time) time.Time {
	waiting, err := r.store.Waiting(ctx)
	if err != nil && ctx.Err() == nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the next look is paced as if no other task waited")
	}
	at := time.Now().Add(checks.Pause(r.opts.Poll, time.Since(since), waiting))
	if !deadline.IsZero() && deadline.Before(at) {
		return deadline
	}
	return at
}
