package runner

import (
	"context"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/fan"
	"github.com/moltenhub-app/moltenhub/runner/prompt"
	"github.com/moltenhub-app/moltenhub/runner/site"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// maxEvidence is how many failed checks are quoted. More tend to repeat them.
const maxEvidence = 6

// toRepair moves to the repair step, for the given purpose.
func (r *run) toRepair(purpose task.Purpose) task.Move {
	r.task.Turn.Purpose = purpose
	return task.Go(task.StepRepair)
}

// repair tells the author what is wrong. Every kind of repair continues the
// author's conversation and is published like any other work.
func (r *run) repair(ctx context.Context) (task.Move, error) {
	r.showNow(ctx)
	switch r.task.Turn.Purpose {
	case task.FixConflicts:
		return r.repairConflicts(ctx)
	case task.FixProof:
		return r.repairProof(ctx), nil
	case task.FixFindings:
		if err := r.catchUp(ctx); err != nil {
			return task.Move{}, err
		}
		return r.setTurn(ctx, task.FixFindings, prompt.FixFindings(r.task.Passes.Open)), nil
	default:
		return r.repairChecks(ctx)
	}
}

// showNow has the next commit shown on GitHub at once, where a task that has
// waited for long would otherwise seem to be waiting still.
func (r *run) showNow(ctx context.Context) {
	r.stage(func(tx store.Tx) error { return r.Announce(ctx, tx, r.task) })
}

func (r *run) repairChecks(ctx context.Context) (task.Move, error) {
	var (
		failures []checks.Evidence
		red      []*task.Target
		queued   = !r.handover.Prompt(time.Now())
	)
	for _, target := range r.task.Targets {
		faults := target.Watch.Faults()
		if len(faults) == 0 {
			continue
		}
		// While the task queued, someone may have pushed or re-run the check.
		if queued {
			if _, err := r.look(ctx, target); err != nil {
				return task.Move{}, err
			}
		}
		if !target.HasOpenPull() || !slices.EqualFunc(faults, target.Watch.Faults(), func(a, b checks.Check) bool { return a.ID == b.ID }) {
			return task.Go(task.StepChecks), nil
		}
		evidence, err := r.evidence(ctx, target, faults)
		if err != nil {
			return task.Move{}, err
		}
		if t := r.task; len(t.Targets) > 1 {
			for i := range evidence {
				evidence[i].Check.Name += " in " + site.TreePath(t, slices.Index(t.Targets, target))
			}
		}
		failures, red = append(failures, evidence...), append(red, target)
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
	work := fan.Out(ctx)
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
