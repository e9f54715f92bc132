package runner

import (
	"context"
	"fmt"
	"path"

	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/prompt"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

const (
	maxMerges = 3
	// maxEvidence is how many failed checks are quoted. More tend to repeat them.
	maxEvidence = 6
)

// toRepair moves to the repair step, for the given purpose.
func (r *run) toRepair(purpose task.Purpose) task.Move {
	r.task.Turn.Purpose = purpose
	return task.Go(task.StepRepair)
}

// repair tells the author what is wrong. Every kind of repair continues the
// author's conversation and is published like any other work.
func (r *run) repair(ctx context.Context) (task.Move, error) {
	switch r.task.Turn.Purpose {
	case task.FixConflicts:
		return r.repairConflicts(ctx)
	case task.FixFindings:
		if err := r.catchUp(ctx); err != nil {
			return task.Move{}, err
		}
		return r.setTurn(ctx, task.FixFindings, prompt.FixFindings(r.task.Passes.Open)), nil
	default:
		return r.repairChecks(ctx)
	}
}

func (r *run) repairChecks(ctx context.Context) (task.Move, error) {
	// The task may have queued for long, and a newer commit has its own verdict.
	if err := r.catchUp(ctx); err != nil {
		return task.Move{}, err
	}
	var (
		failures []checks.Evidence
		red      []*task.Target
	)
	for _, target := range r.task.Targets {
		if faults := target.Watch.Faults(); len(faults) > 0 {
			evidence, err := r.evidence(ctx, target, faults)
			if err != nil {
				return task.Move{}, err
			}
			failures, red = append(failures, evidence...), append(red, target)
		}
	}
	if len(red) == 0 {
		return task.Go(task.StepChecks), nil
	}
	for _, target := range red {
		target.Repairs++
	}
	return r.setTurn(ctx, task.FixChecks, prompt.FixChecks(failures)), nil
}

// evidence collects what failed checks have to say, without secrets.
func (r *run) evidence(ctx context.Context, target *task.Target, failed []checks.Check) ([]checks.Evidence, error) {
	redact := r.opts.Secrets.Redact
	all := make([]checks.Evidence, len(failed))
	work := together(ctx)
	for i, check := range failed {
		if all[i].Check = check; i >= maxEvidence {
			continue
		}
		work.Go(func(ctx context.Context) error {
			e, err := r.github(target).Evidence(ctx, check)
			e.Summary, e.Log = redact(e.Summary), redact(e.Log)
			for j := range e.Annotations {
				e.Annotations[j].Message = redact(e.Annotations[j].Message)
			}
			all[i] = e
			return err
		})
	}
	return all, work.Wait()
}

func (r *run) repairConflicts(ctx context.Context) (task.Move, error) {
	t := r.task
	if err := r.catchUp(ctx); err != nil {
		return task.Move{}, err
	}
	var files []string
	for n, target := range t.Targets {
		if !target.Watch.Conflicts && len(target.Work.Conflicts) == 0 {
			continue
		}
		if target.Merges >= maxMerges {
			return task.Move{}, failure.New(failure.Agent,
				fmt.Sprintf("The conflicts are not resolved after %d attempts, and nothing with a conflict marker was pushed.", maxMerges),
				"Resolve them by hand, or use `/agent retry` for more attempts.")
		}
		if target.Watch.Conflicts {
			if _, err := r.mergeBase(ctx, n, false); err != nil {
				return task.Move{}, err
			}
		}
		target.Watch.Conflicts, target.Watch.Unsure = false, 0
		target.Merges++
		for _, file := range target.Work.Conflicts {
			files = append(files, path.Join(treePath(t, n), file))
		}
	}
	if len(files) == 0 {
		return task.Go(task.StepPublish), nil
	}
	return r.setTurn(ctx, task.FixConflicts, prompt.FixConflicts(files)), nil
}

// mergeBase makes the merge of the base branch the nth target's work, and
// reports whether it has conflicts. With onlyConflicts, a clean merge is not kept.
func (r *run) mergeBase(ctx context.Context, n int, onlyConflicts bool) (bool, error) {
	target := r.task.Targets[n]
	base, err := r.tip(ctx, target, target.Base)
	if err != nil {
		return false, err
	}
	merged, conflicts, err := r.mirror(target).Merge(ctx, target.Head, base)
	if err != nil || onlyConflicts && len(conflicts) == 0 {
		return false, err
	}
	r.setWork(ctx, n, merged, conflicts)
	r.dropWorkspace()
	return len(conflicts) > 0, nil
}
