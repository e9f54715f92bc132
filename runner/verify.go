package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/prompt"
	"github.com/moltenhub-app/moltenhub/runner/proof"
	"github.com/moltenhub-app/moltenhub/runner/prover"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/site"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

// maxRounds bounds how often one piece of work is verified because its branch has moved.
const maxRounds = 5

// verify runs each target's named tests and verify commands, and sends what
// fails back to the agent while repairs are left. It writes nothing outside the
// task, so it can be cut off anywhere.
func (r *run) verify(ctx context.Context) (task.Move, error) {
	t := r.task
	for n, target := range t.Targets {
		p := &target.Proof
		if len(target.Work.Conflicts) > 0 {
			return r.toRepair(task.FixConflicts), nil
		}
		if !target.Pending() {
			continue
		}
		if p.Rounds >= maxRounds {
			p.Rounds = 0
			return task.Move{}, failure.New(failure.User, fmt.Sprintf("The branch %s keeps moving while the tests run.", markdown.Code(target.Branch)),
				"The work is kept. Use `/agent retry` when it is quiet.")
		}
		found, err := r.prove(ctx, n)
		if err != nil {
			return task.Move{}, err
		}
		p.Named, p.Latest, p.Tree, p.Rounds = nil, found, target.Work.Tree, p.Rounds+1
		if !target.HasWork() {
			p.Publish(target.Head)
		}
	}
	if slices.ContainsFunc(t.Targets, func(target *task.Target) bool {
		return target.FailsProof() && target.Proof.Declined == "" && target.Proof.Repairs < target.Settings.Test.Repairs
	}) {
		return r.toRepair(task.FixProof), nil
	}
	return task.Go(task.StepPublish), nil
}

// prove makes the report on the commit that the nth target is about to push.
func (r *run) prove(ctx context.Context, n int) (*proof.Report, error) {
	target := r.task.Targets[n]
	c := prover.Comparison{Host: r.host, Task: r.task, Target: n, Report: &proof.Report{Head: target.Head}}
	author, err := r.identity(ctx, target)
	if err != nil {
		return nil, err
	}
	c.Commit = mirror.Commit{Message: r.commitMessage(target), Author: author, Time: r.task.CreatedAt}
	if target.HasWork() {
		change, err := r.sites.Work(ctx, n)
		if err != nil {
			return nil, err
		}
		c.Commit.Time = target.Work.At
		if c.Head, err = r.mirror(target).Commit(ctx, change, c.Commit); err != nil {
			return nil, err
		}
	}
	if c.Base, err = r.proofBase(ctx, target, c.Head); err != nil {
		return nil, err
	}
	before := target.Proof.Latest
	if before == nil && target.Pull.Own {
		if before, err = r.LastProof(ctx, target.GitHub.ID, target.Pull.Number); err != nil {
			return nil, err
		}
	}
	return c.Report, c.CarryOut(ctx, target.Proof.Tests(before))
}

// proofBase returns the commit that a change is compared with. The App answers
// for all of its own pull request, and on a person's only for what it added.
func (r *run) proofBase(ctx context.Context, target *task.Target, head string) (string, error) {
	whole := len(target.Work.Parents) > 1 || target.Pull.Own
	switch pushed := target.Proof.Pushed; {
	case whole:
		tip, err := r.tip(ctx, target, target.Base)
		if err != nil {
			return "", err
		}
		return r.mirror(target).MergeBase(ctx, head, tip)
	case pushed != nil:
		return r.mirror(target).MergeBase(ctx, head, pushed.Base)
	default:
		return target.Head, nil
	}
}

func (r *run) repairProof(ctx context.Context) task.Move {
	var unproven []prompt.Unproven
	for n, target := range r.task.Targets {
		if target.FailsProof() {
			target.Proof.Repairs++
			unproven = append(unproven, prompt.Unproven{Path: site.TreePath(r.task, n), Report: target.Proof.Latest})
		}
	}
	return r.setTurn(ctx, task.FixProof, prompt.FixProof(unproven))
}

// withholds reports whether a change that still fails must not even be pushed,
// because it would land in a pull request.
func (r *run) withholds() bool {
	return r.task.FailsProof() && slices.ContainsFunc(r.task.Targets, (*task.Target).HasPull)
}

// giveUp ends a task whose change still fails, and says where the work is. A
// retry runs everything again, with new repairs.
func (r *run) giveUp(ctx context.Context) error {
	t := r.task
	var said []string
	if r.withholds() && t.Primary().HasWork() {
		if _, err := r.offer(ctx); err != nil {
			return err
		}
	}
	for _, target := range t.Targets {
		if target.FailsProof() {
			said = append(said, fmt.Sprintf("The change still fails after %d of %d repairs (`test.repairs`): %s.",
				target.Proof.Repairs, target.Settings.Test.Repairs, report.ProofFaults(target.Proof.Latest)))
			if target.Proof.Declined != "" {
				said = append(said, "The agent said: "+target.Proof.Declined)
			}
		}
		switch branch := markdown.Code(target.Branch); {
		case !target.Pending():
		case target.HasWork():
			said = append(said, "Nothing was pushed, so the pull request is as it was.")
		case target.OnGitHub():
			page := strings.TrimSuffix(r.github(target).CloneURL(), ".git") + "/tree/" + target.Branch
			said = append(said, fmt.Sprintf("No pull request was opened. The work is on the branch [%s](%s).", branch, page))
		default:
			said = append(said, fmt.Sprintf("The work is on the branch %s.", branch))
		}
		target.Proof.Repairs, target.Proof.Rounds, target.Proof.Declined = 0, 0, ""
	}
	t.Step = task.StepVerify
	return failure.New(failure.Agent, strings.Join(said, " "), "Use `/agent retry` for more attempts, or finish the work by hand.")
}
