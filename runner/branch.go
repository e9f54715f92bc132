package runner

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/fan"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// pullHead fetches the head of a target's pull request. The branch itself is
// read where possible, since GitHub moves the pull request's ref a little later.
func (r *run) pullHead(ctx context.Context, target *task.Target) (string, error) {
	if target.Branch != "" {
		return r.tip(ctx, target, target.Branch)
	}
	ref := fmt.Sprintf("refs/pull/%d/head", target.Pull.Number)
	shas, err := r.mirror(target).Fetch(ctx, ref)
	if err == nil && shas[ref] == "" {
		err = failure.New(failure.Transient, "GitHub does not offer the pull request's commits yet.", "Use `/agent retry`.")
	}
	return shas[ref], err
}

// tip fetches a branch and returns its commit.
func (r *run) tip(ctx context.Context, target *task.Target, branch string) (string, error) {
	ref := "refs/heads/" + branch
	shas, err := r.mirror(target).Fetch(ctx, ref)
	if err == nil && shas[ref] == "" {
		err = failure.New(failure.User, fmt.Sprintf("%s has no branch %s.", markdown.Code(target.Name()), markdown.Code(branch)),
			"Push a commit to that branch or name another, then try again.")
	}
	return shas[ref], err
}

// freeBranch returns the first of the task's branch names, after the one
// given, that no pull request has ever used. One that merely exists is found
// out by the push.
func (r *run) freeBranch(ctx context.Context, target *task.Target, after string) (string, error) {
	const choices = 100
	for n := 1; n <= choices; n++ {
		name := r.task.BranchName(n)
		if after != "" {
			if name == after {
				after = ""
			}
			continue
		}
		if name == target.GitHub.DefaultBranch || name == target.BaseBranch {
			continue
		}
		if !target.OnGitHub() {
			return name, nil
		}
		if pulls, err := r.github(target).PullsFrom(ctx, name); err != nil || len(pulls) == 0 {
			return name, err
		}
	}
	return "", failure.New(failure.User, fmt.Sprintf("%d branches are already named like %s.", choices, markdown.Code(r.task.BranchName(1))),
		"Delete old branches, or change the title.")
}

// settleBase decides what the branch that a request names is to a change: the
// branch to push to, or the base of a new one. A missing one that
// can be done without is dropped.
func (r *run) settleBase(ctx context.Context, target *task.Target, defaultBranch string) error {
	named := target.BaseBranch
	if r.task.Kind != task.Change || named == "" {
		return nil
	}
	refuse := func(why string) error {
		return failure.New(failure.User, fmt.Sprintf("This task would push to %s, which is %s.", markdown.Code(named), why),
			"Name another branch in `baseBranch`, or leave out `reuseBranch` to get a pull request into it.")
	}
	if named == defaultBranch {
		if target.Reuse {
			return refuse("the default branch")
		}
		return nil
	}
	// Scripts say "main" for any default branch, and a task's branch goes when it is merged.
	if !target.Reuse && (named == "main" || named == "master" || strings.HasPrefix(named, task.BranchPrefix)) {
		ref := "refs/heads/" + named
		if shas, err := r.mirror(target).Fetch(ctx, ref); err != nil {
			return err
		} else if shas[ref] == "" {
			target.BaseBranch = ""
			return nil
		}
	}
	if target.Reuse = target.WantsReuse(); !target.Reuse || !target.OnGitHub() {
		return nil
	}
	var (
		rules github.Branch
		pull  github.Pull
	)
	work := fan.Out(ctx)
	work.Go(func(ctx context.Context) (err error) {
		rules, err = r.github(target).Branch(ctx, named)
		return err
	})
	work.Go(func(ctx context.Context) (err error) {
		pull, err = r.github(target).OpenPullFrom(ctx, named)
		return err
	})
	if err := work.Wait(); err != nil {
		return err
	}
	if rules.Protected {
		return refuse("protected")
	}
	target.Pull.Number = cmp.Or(target.Pull.Number, pull.Number)
	return nil
}
