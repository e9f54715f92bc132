package runner

import (
	"context"
	"errors"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/prompt"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/tiers"
	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/tier"
)

// enclose chooses the task's boundary from what is known of its targets, and
// refuses a task that cannot be done within it. Preparing calls it before
// anything is fetched, and again once it knows whose code that is.
func (r *run) enclose(ctx context.Context) (err error) {
	t := r.task
	code := make([]tiers.Code, len(t.Targets))
	for n, target := range t.Targets {
		code[n] = tiers.Code{Repository: target.Name(), Fork: target.Pull.Fork}
	}
	t.Boundary = r.opts.Tiers.Choose(code...)
	if r.sandboxed() && t.Kind == task.Change {
		return failure.New(failure.User, "This task runs in tier 1, where the agent has no checkout and so cannot change anything.",
			"Use `/agent ask`, `plan` or `review`, or ask the operator for tier 2 (`sandbox.tier` or `sandbox.repositories`).")
	}
	t.Boundary.Unenforced, err = r.opts.Sandbox.Unenforced(ctx)
	if unavailable, ok := errors.AsType[*sandbox.UnavailableError](err); ok {
		return failure.Wrap(err, failure.Infrastructure, "The sandbox could not start.", "Ask the operator to fix the host. "+unavailable.Remedy)
	}
	return err
}

// sandboxed reports whether the task runs in tier 1, without a checkout.
func (r *run) sandboxed() bool { return r.task.Boundary.Tier == tier.Sandboxed }

// survey locates the nth target and reads its guide. Tier 1 reads no file, and
// fetches only for a review, whose diff is made in the mirror.
func (r *run) survey(ctx context.Context, n int) (_ prompt.Guide, err error) {
	target := r.task.Targets[n]
	switch {
	case !r.sandboxed() || r.task.Kind == task.Review:
		err = r.locate(ctx, target)
	case target.OnGitHub():
		target.Settings, err = r.Settings(ctx, target.GitHub)
	default:
		target.Settings, err = settings.Resolve(r.opts.Defaults, r.opts.Ceilings)
	}
	if err != nil || r.sandboxed() {
		return prompt.Guide{Path: treePath(r.task, n), Extra: target.Settings.Agent.Instructions}, err
	}
	return r.guide(ctx, target, treePath(r.task, n))
}
