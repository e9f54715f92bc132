package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

// maxPushes bounds the tries at a branch that keeps moving, or whose name is taken.
const maxPushes = 20

// publish pushes each target's work and opens its pull request.
func (r *run) publish(ctx context.Context) (task.Move, error) {
	t := r.task
	if r.withholds() {
		return task.Move{}, r.giveUp(ctx)
	}
	if target := t.Primary(); target.HasWork() && target.Branch == "" {
		return r.offer(ctx)
	}
	for n, target := range t.Targets {
		for try := 1; target.HasWork(); try++ {
			if len(target.Work.Conflicts) > 0 {
				return r.toRepair(task.FixConflicts), nil
			}
			if !target.Verified() { // a merge or a rebase has made other files of it
				return task.Go(task.StepGuard), nil
			}
			if try > maxPushes {
				return task.Move{}, failure.New(failure.User, fmt.Sprintf("The branch %s keeps moving.", markdown.Code(target.Branch)), "The work is kept. Use `/agent retry` when it is quiet.")
			}
			if yields, err := r.yieldsToOrders(ctx, n); err != nil || yields {
				return task.Go(task.StepFollowUp), err
			}
			err := r.push(ctx, n)
			if errors.Is(err, mirror.ErrWorkflow) && !target.Guard.NoWorkflows {
				target.Guard.NoWorkflows = true
				return task.Go(task.StepGuard), nil
			}
			if err != nil {
				return task.Move{}, err
			}
		}
		if target.OnGitHub() && target.Pushes > 0 && !target.HasPull() && !t.FailsProof() {
			if err := r.openPull(ctx, target); err != nil {
				return task.Move{}, err
			}
		}
		if err := r.showScreenshots(ctx, target); err != nil {
			return task.Move{}, err
		}
	}
	r.sites.DropWorkspace()
	if t.FailsProof() {
		return task.Move{}, r.giveUp(ctx)
	}
	if slices.ContainsFunc(t.Targets, (*task.Target).HasOpenPull) {
		return task.Go(task.StepChecks), nil
	}
	return task.Finish(task.Published, ""), nil
}

// yieldsToOrders reports whether orders have joined in time to come before the
// nth target's push. They have not if an earlier try got through unrecorded.
func (r *run) yieldsToOrders(ctx context.Context, n int) (bool, error) {
	if len(r.task.Unheard()) == 0 {
		return false, nil
	}
	target := r.task.Targets[n]
	m, ref := r.mirror(target), "refs/heads/"+target.Branch
	tips, err := m.Fetch(ctx, ref)
	if err != nil || tips[ref] == "" {
		return err == nil, err
	}
	p, err := r.parcelOf(ctx, n)
	if err != nil {
		return false, err
	}
	sha, err := r.makeCommit(ctx, target, p)
	if err != nil {
		return false, err
	}
	arrived, err := includes(ctx, m, tips[ref], cmp.Or(*p.signed, sha))
	return err == nil && !arrived, err
}

// includes reports whether a commit is in the history of tip.
func includes(ctx context.Context, m *mirror.Mirror, tip, sha string) (bool, error) {
	common, err := m.MergeBase(ctx, sha, tip)
	if failure.Is(err, failure.User) { // they have nothing in common
		return false, nil
	}
	return common == sha, err
}

// push tries once to push the nth target's work. If the branch is not where
// it was expected, the work or the branch name is changed for another try.
func (r *run) push(ctx context.Context, n int) error {
	target, m := r.task.Targets[n], r.mirror(r.task.Targets[n])
	if err := r.noticePublic(ctx, target); err != nil {
		return err
	}
	p, err := r.parcelOf(ctx, n)
	if err != nil {
		return err
	}
	sha, err := r.deliver(ctx, target, p)
	pushed := func() {
		target.MoveTo(sha, time.Now())
		target.Pushes++
		if r.holds(target) {
			target.Hold = task.Hold{Commit: sha}
		}
		r.keepDiff(ctx, n, sha)
		target.Proof.Publish(sha)
		r.dropWork(ctx, n)
	}
	if !errors.Is(err, mirror.ErrMoved) {
		if err == nil {
			pushed()
		}
		return err
	}

	theirs, err := r.tip(ctx, target, target.Branch)
	if err != nil {
		return err
	}
	// An earlier try may have got through unrecorded, and been built on since.
	if arrived, err := includes(ctx, m, theirs, sha); err != nil {
		return err
	} else if arrived {
		pushed()
		return nil
	}
	if target.Lease() == "" {
		name, err := r.freeBranch(ctx, target, target.Branch)
		if err != nil {
			return err
		}
		target.Branch = name
		return r.checkpoint(ctx)
	}
	rebased, conflicts, err := m.Rebase(ctx, p.change, theirs)
	if err != nil {
		return err
	}
	target.MoveTo(theirs, time.Now())
	r.setWork(ctx, n, rebased, conflicts)
	r.sites.DropWorkspace()
	return r.checkpoint(ctx)
}

func (r *run) openPull(ctx context.Context, target *task.Target) error {
	usage, err := r.store.Usage(ctx, r.task.ID)
	if err != nil {
		return err
	}
	repo, shape := r.github(target), target.Settings.PullRequest
	first := r.firstPull == routeOf(target)
	r.firstPull = route{}
	pull, err := repo.OpenPull(ctx, github.NewPull{
		Key: "pull/" + r.task.ID, Head: target.Branch, Base: target.Base, Draft: shape.Draft, First: first,
		Title: report.PullTitle(r.task, target), Body: report.PullBody(r.task, target, usage, time.Now()),
	})
	if err != nil {
		return err
	}
	target.Pull, target.Described = task.Pull{Number: pull.Number, URL: pull.URL, Own: true}, r.task.Reply

	// A label or a reviewer that GitHub refuses is no reason to give up a pull request.
	if len(shape.Labels) > 0 {
		err = repo.AddLabels(ctx, pull.Number, shape.Labels)
	}
	if len(shape.Reviewers) > 0 {
		err = errors.Join(err, repo.RequestReviewers(ctx, pull.Number, shape.Reviewers))
	}
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("labels or reviewers are missing from the pull request")
		r.task.Warn("Labels or reviewers could not be added. " + failure.Of(err).Cause)
	}
	return nil
}

// offer ends a task that may not push, with its work as a patch.
func (r *run) offer(ctx context.Context) (task.Move, error) {
	target := r.task.Primary()
	change, err := r.sites.Work(ctx, 0)
	if err != nil {
		return task.Move{}, err
	}
	m := r.mirror(target)
	if err := m.Import(ctx, change); err != nil {
		return task.Move{}, err
	}
	var patch strings.Builder
	if err := m.Patch(ctx, target.Head, change.Tree, &patch); err != nil {
		return task.Move{}, err
	}
	withheld, err := r.withheld(ctx)
	if err != nil {
		return task.Move{}, err
	}
	r.put(ctx, store.Patch, append([]byte(patch.String()), patchOf(withheld)...))
	// With a secret blanked out, it would not apply.
	if target.Patch = ""; patch.Len() <= report.MaxPatch && r.opts.Secrets.Redact(patch.String()) == patch.String() {
		target.Patch = report.Patch(patch.String())
	}
	return task.Finish(task.Offered, ""), nil
}

// maxDiff is how much of a commit's diff is kept for the dashboard.
const maxDiff = 512 << 10

// keepDiff stages what the nth target's work changes, now that it is pushed as
// sha. The mirror cannot be asked later: it belongs to one node, and is pruned.
// A merge is passed over, since nearly all of its diff is other people's.
func (r *run) keepDiff(ctx context.Context, n int, sha string) {
	target := r.task.Targets[n]
	if len(target.Work.Parents) != 1 {
		return
	}
	var patch head
	if err := r.mirror(target).Diff(ctx, target.Work.Parents[0], target.Work.Tree, &patch); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the dashboard will lack this commit's diff")
		return
	}
	redact := r.opts.Secrets.Redact
	diff := store.Diff{Target: n, SHA: sha, At: time.Now(), Title: redact(r.task.Result.Title), Patch: redact(string(patch.kept)), Cut: patch.cut}
	ctx = context.WithoutCancel(ctx) // the commit has a context of its own
	r.stage(func(tx store.Tx) error { return tx.AddDiff(ctx, r.task.ID, diff) })
}

// head keeps the first maxDiff bytes that are written to it.
type head struct {
	kept []byte
	cut  bool
}

func (h *head) Write(p []byte) (int, error) {
	room := min(len(p), maxDiff-len(h.kept))
	h.kept, h.cut = append(h.kept, p[:room]...), h.cut || room < len(p)
	return len(p), nil
}
