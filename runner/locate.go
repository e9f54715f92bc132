package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/fan"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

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

// locate finds out where a target stands.
func (r *run) locate(ctx context.Context, target *task.Target) error {
	defaultBranch := target.GitHub.DefaultBranch
	if !target.OnGitHub() {
		named, err := r.mirror(target).DefaultBranch(ctx)
		if err != nil {
			return err
		}
		if defaultBranch = cmp.Or(named, target.BaseBranch); defaultBranch == "" {
			return failure.New(failure.User, "The repository's HEAD names no branch.", "Name one in `baseBranch`.")
		}
	}
	if err := r.settleBase(ctx, target, defaultBranch); err != nil {
		return err
	}
	return r.position(ctx, target, defaultBranch)
}

// position fetches a target and decides its settings, base, head and branch.
func (r *run) position(ctx context.Context, target *task.Target, defaultBranch string) error {
	var (
		pull     github.Pull
		branch   string
		trusted  string
		resolved settings.Settings
	)
	work := fan.Out(ctx)
	work.Go(func(ctx context.Context) (err error) {
		if trusted, err = r.tip(ctx, target, defaultBranch); err == nil && !target.OnGitHub() {
			resolved, err = r.settingsAt(ctx, target, trusted)
		}
		return err
	})
	if target.OnGitHub() {
		work.Go(func(ctx context.Context) (err error) {
			resolved, err = r.Settings(ctx, target.GitHub)
			return err
		})
		work.Go(func(ctx context.Context) error { return r.checkAccess(ctx, target) })
	}
	work.Go(func(ctx context.Context) (err error) {
		if target.HasPull() {
			if pull, err = r.github(target).Pull(ctx, target.Pull.Number); err != nil || pull.Open || r.task.Subject.IsPull {
				return err
			}
			pull = github.Pull{} // the last pull request was closed unnoticed
		}
		if r.task.Kind == task.Change && !target.Reuses() {
			branch, err = r.freeBranch(ctx, target, "")
		}
		return err
	})
	if err := work.Wait(); err != nil {
		return err
	}

	target.Trusted, target.Settings = trusted, r.task.Settings(resolved)
	if err := r.opts.Ceilings.Check(target.Settings); err != nil {
		return failure.Wrap(err, failure.User, fmt.Sprintf("The task asks for too much: %v.", err), "Leave that choice out.")
	}
	head, err := trusted, error(nil)
	switch {
	case pull.Number != 0:
		head, err = r.adopt(ctx, target, pull)
	case target.Reuses():
		target.Pull, target.Branch, target.Pushes = task.Pull{}, target.BaseBranch, 0
		if target.Base = cmp.Or(resolved.PullRequest.BaseBranch, defaultBranch); target.Base == target.Branch {
			target.Base = defaultBranch
		}
		head, err = r.tip(ctx, target, target.Branch)
	default:
		target.Pull, target.Branch, target.Pushes = task.Pull{}, branch, 0
		if target.Base = cmp.Or(target.BaseBranch, resolved.PullRequest.BaseBranch, defaultBranch); target.Base != defaultBranch {
			head, err = r.tip(ctx, target, target.Base)
		}
	}
	if err != nil {
		return err
	}
	target.MoveTo(head, time.Now())
	return r.checkSubdir(ctx, target)
}

// adopt makes an existing pull request the target's, and returns its head.
func (r *run) adopt(ctx context.Context, target *task.Target, pull github.Pull) (head string, err error) {
	if !pull.Open && r.task.Kind != task.Ask && r.task.Kind != task.Plan {
		return "", failure.New(failure.User, "The pull request is closed.", "Reopen it, or ask on an issue for a new one.")
	}
	me, err := r.opts.GitHub.Identity(ctx)
	if err != nil {
		return "", err
	}
	target.Pull = task.Pull{Number: pull.Number, URL: pull.URL, Own: pull.Author == me.Login, Fork: pull.Fork}
	target.Base, target.Branch = pull.BaseRef, ""
	// A fork's branch name means nothing here: its "main" is not the base's.
	if r.task.Kind == task.Change && !pull.Fork && pull.HeadRef != target.GitHub.DefaultBranch {
		branch, err := r.github(target).Branch(ctx, pull.HeadRef)
		if err != nil {
			return "", err
		}
		if !branch.Protected {
			target.Branch = pull.HeadRef
		}
	}
	return r.pullHead(ctx, target)
}

// settingsAt reads the settings of a repository that has no GitHub side.
func (r *run) settingsAt(ctx context.Context, target *task.Target, commit string) (settings.Settings, error) {
	data, err := r.mirror(target).ReadFile(ctx, commit, settings.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return settings.Settings{}, err
	}
	return settings.Resolve(r.opts.Defaults, r.opts.Ceilings, settings.File{Name: settings.Path, Data: data})
}

func (r *run) checkSubdir(ctx context.Context, target *task.Target) error {
	if target.Subdir == "" {
		return nil
	}
	ok, err := r.mirror(target).IsDir(ctx, target.Head, target.Subdir)
	if err == nil && !ok {
		err = failure.New(failure.User, fmt.Sprintf("%s is not a directory on %s.", markdown.Code(target.Subdir), markdown.Code(target.Base)), "Correct `targetSubdir`.")
	}
	return err
}
