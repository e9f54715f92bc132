package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/sourcegraph/conc/pool"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/prompt"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// prepare finds out where each target stands and writes down all that the
// agent will need, so that later steps depend on nothing that can be edited.
func (r *run) prepare(ctx context.Context) (task.Move, error) {
	t := r.task
	if err := r.enclose(ctx); err != nil {
		return task.Move{}, err
	}
	earlier, err := earlierTasks(ctx, r.store.Reader, t)
	if err != nil {
		return task.Move{}, err
	}
	var (
		guides = make([]prompt.Guide, len(t.Targets))
		named  = make([]string, len(t.Targets))
		brief  prompt.Context
	)
	// The brief is gathered from a copy, since locating changes the targets.
	primary := *t.Primary()
	work := together(ctx)
	work.Go(func(ctx context.Context) (err error) {
		brief, err = r.gather(ctx, &primary, earlier)
		return err
	})
	for n, target := range t.Targets {
		work.Go(func(ctx context.Context) (err error) {
			named[n] = target.BaseBranch
			guides[n], err = r.survey(ctx, n)
			return err
		})
	}
	if err := work.Wait(); err != nil {
		return task.Move{}, err
	}
	if err := r.enclose(ctx); err != nil { // only now is a fork known
		return task.Move{}, err
	}
	if err := r.findOutsider(ctx, brief, earlier); err != nil {
		return task.Move{}, err
	}
	for n, target := range t.Targets {
		if named[n] != target.BaseBranch {
			t.Warn(fmt.Sprintf("%s has no branch %s, so the work starts from %s.", markdown.Code(target.Name()), markdown.Code(named[n]), markdown.Code(target.Base)))
		}
		brief.Checkouts = append(brief.Checkouts, prompt.Checkout{Path: treePath(t, n), Name: target.Name(), Subdir: target.Subdir})
	}
	if err := r.attachBrief(ctx, brief); err != nil {
		return task.Move{}, err
	}
	r.put(ctx, store.Brief, []byte(prompt.Brief(brief)))
	r.put(ctx, store.Instructions, []byte(prompt.Instructions(guides)+prompt.Style(t.Primary().Settings.Agent.ResponseMode)))

	switch t.Kind {
	case task.Review:
		return task.Go(task.StepReview), nil
	case task.Change:
		if err := r.inherit(ctx, earlier); err != nil {
			return task.Move{}, err
		}
	}
	return r.instruct(ctx)
}

// together returns a pool for calls that can overlap. The first error ends the others.
func together(ctx context.Context) *pool.ContextPool {
	return pool.New().WithContext(ctx).WithCancelOnError().WithFirstError()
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
	work := together(ctx)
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
