package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/moltenhub-app/moltenhub/runner/brief"
	"github.com/moltenhub-app/moltenhub/runner/desk"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/fan"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/prompt"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/site"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/tiers"
	"github.com/moltenhub-app/moltenhub/sandbox"
)

// prepare finds out where each target stands and writes down all that the
// agent will need, so that later steps depend on nothing that can be edited.
func (r *run) prepare(ctx context.Context) (task.Move, error) {
	t := r.task
	if err := r.enclose(ctx); err != nil {
		return task.Move{}, err
	}
	earlier, err := desk.Earlier(ctx, r.store.Reader, t)
	if err != nil {
		return task.Move{}, err
	}
	var (
		guides = make([]prompt.Guide, len(t.Targets))
		named  = make([]string, len(t.Targets))
		told   prompt.Context
	)
	// The brief is gathered from a copy, since locating changes the targets.
	primary := *t.Primary()
	work := fan.Out(ctx)
	work.Go(func(ctx context.Context) (err error) {
		told, err = r.reader.Gather(ctx, &primary, earlier)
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
	if err := r.findOutsider(ctx, told, earlier); err != nil {
		return task.Move{}, err
	}
	for n, target := range t.Targets {
		if named[n] != target.BaseBranch {
			t.Warn(fmt.Sprintf("%s has no branch %s, so the work starts from %s.", markdown.Code(target.Name()), markdown.Code(named[n]), markdown.Code(target.Base)))
		}
		told.Checkouts = append(told.Checkouts, prompt.Checkout{Path: site.TreePath(t, n), Name: target.Name(), Subdir: target.Subdir})
	}
	if err := r.attachBrief(ctx, told); err != nil {
		return task.Move{}, err
	}
	r.put(ctx, store.Brief, []byte(prompt.Brief(told)))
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
	if r.task.Sandboxed() && t.Kind == task.Change {
		return failure.New(failure.User, "This task runs in tier 1, where the agent has no checkout and so cannot change anything.",
			"Use `/agent ask`, `plan` or `review`, or ask the operator for tier 2 (`sandbox.tier` or `sandbox.repositories`).")
	}
	t.Boundary.Unenforced, err = r.opts.Sandbox.Unenforced(ctx)
	if unavailable, ok := errors.AsType[*sandbox.UnavailableError](err); ok {
		return failure.Wrap(err, failure.Infrastructure, "The sandbox could not start.", "Ask the operator to fix the host. "+unavailable.Remedy)
	}
	return err
}

// survey locates the nth target and reads its guide. Tier 1 reads no file, and
// fetches only for a review, whose diff is made in the mirror.
func (r *run) survey(ctx context.Context, n int) (_ prompt.Guide, err error) {
	target := r.task.Targets[n]
	switch {
	case !r.task.Sandboxed() || r.task.Kind == task.Review:
		err = r.locate(ctx, target)
	case target.OnGitHub():
		target.Settings, err = r.Settings(ctx, target.GitHub)
	default:
		target.Settings, err = settings.Resolve(r.opts.Defaults, r.opts.Ceilings)
	}
	if err != nil || r.task.Sandboxed() {
		return prompt.Guide{Path: site.TreePath(r.task, n), Extra: target.Settings.Agent.Instructions}, err
	}
	return brief.Guide(ctx, r.mirror(target), target, site.TreePath(r.task, n))
}

// inherit takes over the conversation of the task that this one continues:
// one on the same pull request, or one that stopped to ask a question. The
// edits that the latter had made so far come along.
func (r *run) inherit(ctx context.Context, earlier []*task.Task) error {
	i := slices.IndexFunc(earlier, func(t *task.Task) bool { return t.Kind == task.Change && t.Author.Conversation != "" })
	if i < 0 {
		return nil
	}
	last, target := earlier[i], r.task.Primary()
	was := last.Primary()
	asked := last.Ending == task.Asked
	if len(last.Targets) > 1 || was.Pull.Number != target.Pull.Number || !asked && (!target.HasPull() || was.HasWork()) {
		return nil
	}
	for _, name := range []store.Artifact{store.Conversation, store.Pack(0)} {
		data, err := r.store.Artifact(ctx, last.ID, name)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		r.put(ctx, name, data)
	}
	r.task.Author = task.Author{Conversation: last.Author.Conversation}
	if was.HasWork() {
		target.Head, target.Work, r.task.Result = was.Head, was.Work, last.Result
	}
	return nil
}
