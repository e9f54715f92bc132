package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// remedy is what is done about red checks.
type remedy int

const (
	reporting remedy = iota // the base branch is to blame
	comparing               // the base branch has yet to finish the same check
	rerunning
	repairing
)

// maxComparison bounds the wait for the base branch's own result.
const maxComparison = 15 * time.Minute

// nextComparison returns when to read the base branch's checks again. Their
// events wake nobody, since no task watches that commit.
func nextComparison(since, now time.Time) time.Time {
	return now.Add(max(250*time.Millisecond, now.Sub(since)/4))
}

// blame finds out whose fault a red verdict is, before a repair is paid for.
func (r *run) blame(ctx context.Context, target *task.Target) (remedy, error) {
	watch := &target.Watch
	if target.Branch == "" || !r.task.AnswersForChecks(target) {
		return 0, failure.New(failure.User, fmt.Sprintf("The checks are red: %s.", report.Checks(watch.Verdict.Failed)),
			"A person's pull request is repaired only on request: use `/agent fix the build`.")
	}
	// Whoever asks for a repair wants it even if the base is broken too.
	if watch.BaseFails = nil; !r.task.AskedForRepair() {
		base, err := r.baseChecks(ctx, target)
		if err != nil {
			return 0, err
		}
		for _, check := range watch.Verdict.Failed {
			if !check.Infrastructure() && base.Fails(check) {
				watch.BaseFails = append(watch.BaseFails, check.Name)
			}
		}
		if slices.ContainsFunc(watch.Faults(), base.Awaits) && time.Since(watch.Blamed) < maxComparison {
			return comparing, nil
		}
		watch.BaseHead = ""
	}

	// Jobs are often cancelled because a sibling failed, so real failures come first.
	if faults := watch.Faults(); len(faults) > 0 {
		if limit := target.Settings.Checks.Repairs; target.Repairs >= limit {
			return 0, failure.New(failure.Agent,
				fmt.Sprintf("The checks are still red after %d of %d repairs (`checks.repairs`): %s.", target.Repairs, limit, report.Checks(faults)), afterRed)
		}
		return repairing, nil
	}
	if len(watch.BaseFails) > 0 {
		return reporting, nil
	}
	ok, err := r.rerun(ctx, target, watch.Verdict.Failed)
	if err == nil && !ok {
		err = failure.New(failure.Infrastructure,
			fmt.Sprintf("CI did not get to judge the change: %s was cancelled or could not run, and the App cannot run it again.", report.Checks(watch.Verdict.Failed)),
			"Re-run it, then use `/agent retry`.")
	}
	return rerunning, err
}

// baseChecks reads the checks of the base branch. A comparison keeps to the
// commit that it began with, or a busy branch would never let it end.
func (r *run) baseChecks(ctx context.Context, target *task.Target) (checks.Snapshot, error) {
	watch := &target.Watch
	if watch.BaseHead == "" {
		tip, err := r.tip(ctx, target, target.Base)
		if err != nil {
			return checks.Snapshot{}, err
		}
		watch.BaseHead, watch.Blamed = tip, time.Now()
	}
	return r.github(target).Checks(ctx, watch.BaseHead)
}

// rerun runs checks again. It reports false if one has had its re-run, or is
// not the App's to start.
func (r *run) rerun(ctx context.Context, target *task.Target, failed []checks.Check) (bool, error) {
	watch := &target.Watch
	if slices.ContainsFunc(failed, watch.WasRerun) {
		return false, nil
	}
	for _, check := range failed {
		if ok, err := r.github(target).Rerun(ctx, check); err != nil || !ok {
			return false, err
		}
		watch.Reran = append(watch.Reran, check)
	}
	if len(failed) > 0 {
		watch.Verdict = checks.Verdict{Outcome: checks.Running}
	}
	return true, nil
}

// rerunUnrelated follows the agent's word that the failures are not its doing.
func (r *run) rerunUnrelated(ctx context.Context, said string) (task.Move, error) {
	for _, target := range r.task.Targets {
		ok, err := r.rerun(ctx, target, target.Watch.Faults())
		if err != nil {
			return task.Move{}, err
		}
		if !ok {
			return task.Move{}, failure.New(failure.User, "The checks are red, and the agent holds that this change is not the cause: "+said,
				"Look at the failed check, re-run it, then use `/agent retry`.")
		}
	}
	r.task.Warn("A failed check was run again, because the agent found it unrelated: " + said)
	return task.Go(task.StepChecks), nil
}
