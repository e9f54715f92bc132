package runner

import (
	"context"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/fan"
	"github.com/moltenhub-app/moltenhub/runner/prompt"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// followUp puts the orders that have joined the task to the agent.
func (r *run) followUp(ctx context.Context) (task.Move, error) {
	if err := r.catchUp(ctx); err != nil {
		return task.Move{}, err
	}
	r.showNow(ctx)
	return r.instruct(ctx)
}

// catchUp moves each target that has no work of its own to its pull request's
// newest commit, so that a turn starts from what people see.
func (r *run) catchUp(ctx context.Context) error {
	for _, target := range r.task.Targets {
		if !target.HasOpenPull() || target.HasWork() {
			continue
		}
		head, err := r.pullHead(ctx, target)
		if err != nil {
			return err
		}
		if head != target.Head {
			target.MoveTo(head, time.Now())
			r.sites.DropWorkspace()
		}
	}
	return nil
}

// instruct sets the turn that carries out the unheard orders.
func (r *run) instruct(ctx context.Context) (task.Move, error) {
	t := r.task
	var (
		orders   []prompt.Order
		failures []checks.Evidence
	)
	work := fan.Out(ctx)
	work.Go(func(ctx context.Context) (err error) {
		orders, err = r.reader.WithRemarks(ctx, t.Unheard())
		return err
	})
	target := t.Primary()
	changesPull := t.Kind == task.Change && target.HasOpenPull() && !target.HasWork()
	if changesPull && t.AnswersForChecks(target) {
		work.Go(func(ctx context.Context) (err error) {
			failures, err = r.standingFailures(ctx, target)
			return err
		})
	}
	if err := work.Wait(); err != nil {
		return task.Move{}, err
	}
	// Git is read-only to the agent, so it can resolve only a merge that the server has begun.
	if changesPull && target.Branch != "" && t.AskedToResolve() {
		if _, err := r.mergeBase(ctx, 0, true); err != nil {
			return task.Move{}, err
		}
	}
	if err := r.attachOrders(ctx, orders); err != nil {
		return task.Move{}, err
	}
	t.Heard = len(t.Orders)
	switch t.Kind {
	case task.Ask:
		return r.setTurn(ctx, task.Answer, prompt.Ask(orders)), nil
	case task.Plan:
		return r.setTurn(ctx, task.Answer, prompt.Plan(orders)), nil
	default:
		// New orders mean new code, which has its own allowance of repairs and passes.
		t.Passes = task.Passes{}
		for _, target := range t.Targets {
			target.Repairs, target.Merges = 0, 0
		}
		return r.setTurn(ctx, task.Implement, prompt.Implement(prompt.Work{
			Orders: orders, Failures: failures, Conflicts: conflictedFiles(t, 0), Continues: target.HasPull() || t.HasWork(),
		})), nil
	}
}

// standingFailures returns the evidence of the checks that fail on a target's head.
func (r *run) standingFailures(ctx context.Context, target *task.Target) ([]checks.Evidence, error) {
	verdict, err := r.verdict(ctx, target)
	if err != nil || len(verdict.Failed) == 0 {
		return nil, err
	}
	// The head is older than this task's watch on it, so its grace is over.
	if len(verdict.Pending) == 0 {
		target.Watch.Verdict = checks.Verdict{Outcome: checks.Red, Failed: verdict.Failed, Passed: verdict.Passed}
	}
	return r.evidence(ctx, target, verdict.Failed)
}

// setTurn stages a prompt for the agent step.
func (r *run) setTurn(ctx context.Context, purpose task.Purpose, text string) task.Move {
	r.task.Turn = task.Turn{Purpose: purpose}
	r.put(ctx, store.Prompt, []byte(text))
	return task.Go(task.StepAgent)
}
