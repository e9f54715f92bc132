package runner

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/site"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// maxSaid is how many bytes of the agent's summary a sentence quotes.
const maxSaid = 600

// save stores what the agent left in its checkouts, and decides what follows
// from that and from its answer.
func (r *run) save(ctx context.Context) (task.Move, error) {
	t := r.task
	s, ok := r.sites.Survivor()
	if !ok {
		// The edits are on a node that is gone, so the turn has to be taken again.
		return task.Go(task.StepAgent), nil
	}
	result, err := task.ParseResult(t.Turn.Answer)
	if err != nil {
		return task.Move{}, err
	}
	r.clearAhead(ctx, result)
	// Work from before this turn stands, whatever the turn made of its own task.
	hadWork := t.HasWork() && t.Result.Outcome == task.Changed
	if err := r.snapshot(ctx, s); err != nil {
		return task.Move{}, err
	}
	purpose := t.Turn.Purpose
	if purpose == task.Implement || result.Outcome == task.Question {
		t.Reply = result.Summary
	}
	if result.Outcome == task.Question {
		return task.Finish(task.Asked, ""), nil
	}

	r.noteTests(result)

	switch {
	case purpose == task.FixConflicts:
	case purpose == task.FixProof && result.Outcome != task.Changed && t.FailsProof():
		// The runs get one more chance, in case they are flaky.
		for _, target := range t.Targets {
			target.Proof.Declined = markdown.Line(result.Summary, maxSaid)
		}
	case result.Outcome == task.Changed && t.HasWork():
		t.Result = result
	case !hadWork || !t.HasWork():
		return r.nothingToPublish(ctx, result)
	}
	unresolved, err := r.unresolved(ctx, s)
	if err != nil {
		return task.Move{}, err
	}
	if unresolved {
		return r.toRepair(task.FixConflicts), nil
	}
	return task.Go(task.StepGuard), nil
}

// noteTests hands each test that the agent names to its target. A turn that is
// more than a repair of unpushed work renews the allowance of such repairs.
func (r *run) noteTests(result task.Result) {
	t := r.task
	for _, target := range t.Targets {
		if target.Proof.Rounds = 0; t.Turn.Purpose != task.FixProof && t.Turn.Purpose != task.FixSecrets {
			target.Proof.Repairs, target.Proof.Declined = 0, ""
		}
	}
	for _, test := range result.Tests {
		target := t.Primary()
		test.Path, test.Name = path.Clean(strings.TrimSpace(test.Path)), strings.TrimSpace(test.Name)
		for n := range t.Targets {
			inside, ok := strings.CutPrefix(test.Path, site.TreePath(t, n)+"/")
			if !ok && len(t.Targets) > 1 {
				inside, ok = strings.CutPrefix(test.Path, site.TreeName(t, n)+"/")
			}
			if ok {
				target, test.Path = t.Targets[n], inside
			}
		}
		if !slices.Contains(target.Proof.Named, test) {
			target.Proof.Named = append(target.Proof.Named, test)
		}
	}
}

// snapshot stages the content of a site's checkouts as the targets' work.
func (r *run) snapshot(ctx context.Context, s site.Site) error {
	for n, tree := range s.Trees {
		change, err := tree.Snapshot(ctx)
		if err == nil {
			err = r.sites.WarnOfLostEdits(tree)
		}
		if err != nil {
			return err
		}
		r.setWork(ctx, n, change, r.task.Targets[n].Work.Conflicts)
	}
	return nil
}

// unresolved narrows each target's conflicts to the files that still hold
// markers, and reports whether there are any.
func (r *run) unresolved(ctx context.Context, s site.Site) (found bool, err error) {
	for n, target := range r.task.Targets {
		if len(target.Work.Conflicts) == 0 {
			continue
		}
		change, err := s.Trees[n].Snapshot(ctx)
		if err != nil {
			return false, err
		}
		if target.Work.Conflicts, err = r.mirror(target).Unresolved(ctx, change); err != nil {
			return false, err
		}
		found = found || len(target.Work.Conflicts) > 0
	}
	return found, nil
}

// nothingToPublish follows a turn that made no change, or disowned its edits.
func (r *run) nothingToPublish(ctx context.Context, result task.Result) (task.Move, error) {
	t := r.task
	for n := range t.Targets {
		r.dropWork(ctx, n)
	}
	move, err := r.afterNoChange(ctx, result)
	// Until the move is stored this step may be repeated, and without its workspace the turn would be too.
	if name := t.Workspace; err == nil {
		t.Workspace = ""
		r.stage(func(tx store.Tx) error {
			tx.DB.AfterCommit(func() { r.host.Discard(name) })
			return nil
		})
	}
	return move, err
}

func (r *run) afterNoChange(ctx context.Context, result task.Result) (task.Move, error) {
	t := r.task
	said := markdown.Line(result.Summary, maxSaid)

	if t.FailsProof() { // on a branch that has no pull request
		return task.Go(task.StepVerify), nil
	}
	switch {
	case t.Turn.Purpose == task.FixChecks:
		t.Step = task.StepChecks // where a retry takes the task up
		if result.Outcome == task.Unrelated {
			return r.rerunUnrelated(ctx, said)
		}
		return task.Move{}, failure.New(failure.Agent, "The checks are red, and a repair changed nothing. The agent said: "+said, afterRed)
	case t.MendsFindings():
		t.Passes.Stopped = "The repair changed nothing. The agent said: " + said
		return task.Go(task.StepChecks), nil
	}

	if result.Outcome == task.Unrelated && len(t.Primary().Watch.Faults()) > 0 {
		t.Step = task.StepChecks
		return r.rerunUnrelated(ctx, said)
	}
	// What keeps CI from passing may be a conflict, which the agent cannot see.
	for n, target := range t.Targets {
		if t.MayRepair(target) {
			conflicts, err := r.mergeBase(ctx, n, true)
			if err != nil {
				return task.Move{}, err
			}
			if conflicts {
				return r.toRepair(task.FixConflicts), nil
			}
		}
	}
	if t.HasPushed() && slices.ContainsFunc(t.Targets, (*task.Target).HasOpenPull) {
		return task.Go(task.StepChecks), nil
	}
	if result.Outcome == task.Changed {
		return task.Finish(task.Unchanged, "The agent reports a change, but no file differs. Files that git ignores are never committed."), nil
	}
	return task.Finish(task.Unchanged, ""), nil
}
