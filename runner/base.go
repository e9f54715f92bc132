package runner

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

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
	work := together(ctx)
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

// checkAccess refuses a change that could not be pushed, before it is paid for.
func (r *run) checkAccess(ctx context.Context, target *task.Target) error {
	if r.task.Kind != task.Change {
		return nil
	}
	readOnly, err := r.github(target).ReadOnly(ctx)
	if readOnly {
		return failure.New(failure.Credentials, fmt.Sprintf("The token's user may not push to %s.", markdown.Code(target.Name())),
			"Get write access, or fork the repository and name the fork.")
	}
	return err
}
