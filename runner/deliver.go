package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/fan"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/limits"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

// parcel is a commit that is still to be made and pushed.
type parcel struct {
	change  mirror.Change
	message string
	at      time.Time
	// signed points at where the task keeps the commit that GitHub made of it.
	// GitHub dates each commit anew, so a repeat must find the first.
	signed *string
}

// commitMessage returns the message that a target's work is pushed with.
func (r *run) commitMessage(target *task.Target) string {
	return report.ForCI(report.CommitMessage(r.task, target), r.holds(target))
}

// parcelOf returns the nth target's work as a parcel.
func (r *run) parcelOf(ctx context.Context, n int) (parcel, error) {
	target := r.task.Targets[n]
	change, err := r.sites.Work(ctx, n)
	return parcel{change: change, message: r.commitMessage(target), at: target.Work.At, signed: &target.Work.Signed}, err
}

// makeCommit makes a parcel's commit in the mirror.
func (r *run) makeCommit(ctx context.Context, target *task.Target, p parcel) (string, error) {
	author, err := r.identity(ctx, target)
	if err != nil {
		return "", err
	}
	commit := mirror.Commit{Message: p.message, Author: author, Time: p.at}
	// A task knows its branch by its commit, and only an issue keeps others from making the same one.
	if target.Lease() == "" && target.Issue == 0 {
		commit.Mark = r.task.ID
	}
	return r.mirror(target).Commit(ctx, p.change, commit)
}

// deliver commits a parcel in the way that the branch rules ask for, and pushes
// it. The commit is returned even when the push is refused.
func (r *run) deliver(ctx context.Context, target *task.Target, p parcel) (sha string, err error) {
	var (
		m       = r.mirror(target)
		cleared clearance
	)
	work := fan.Out(ctx)
	work.Go(func(ctx context.Context) (err error) {
		sha, err = r.makeCommit(ctx, target, p)
		return err
	})
	work.Go(func(ctx context.Context) (err error) {
		cleared, err = r.clear(ctx, target)
		return err
	})
	if err := work.Wait(); err != nil {
		return "", err
	}
	if target.OnGitHub() {
		// The token is asked for just before it is sent, which is when the lease must hold.
		m = r.host.MirrorOf(target.GitHub, func(ctx context.Context, _ bool) (string, error) { return cleared.token, r.lease.Check(ctx) })
	}
	if r.firstPull = (route{}); cleared.unused {
		r.firstPull = routeOf(target)
	}
	if cleared.branch.Protected {
		return "", failure.New(failure.User,
			fmt.Sprintf("A rule protects the branch %s, and the App never pushes to a protected branch. The work is kept.", markdown.Code(target.Branch)),
			fmt.Sprintf("Exclude branches named `%s*` from the rule, then use `/agent retry`.", task.BranchPrefix))
	}

	if !cleared.signedBase && !cleared.branch.NeedsSignatures && *p.signed == "" {
		// Classic protection tells of its rule only by refusing.
		if err := m.Push(ctx, sha, target.Branch, target.Lease()); !errors.Is(err, mirror.ErrUnsigned) || !target.OnGitHub() {
			return sha, err
		}
	}
	if *p.signed == "" {
		if *p.signed, err = r.sign(ctx, target, p); err != nil {
			return "", err
		}
		if err := r.checkpoint(ctx); err != nil {
			return "", err
		}
	}
	// The API moves a branch without a lease, so git does that.
	if err := m.Ensure(ctx, *p.signed); err != nil {
		return "", err
	}
	return *p.signed, m.Push(ctx, *p.signed, target.Branch, target.Lease())
}

// sign has GitHub make a parcel's commit, which no branch holds yet.
func (r *run) sign(ctx context.Context, target *task.Target, p parcel) (string, error) {
	m := r.mirror(target)
	recipe, err := m.Recipe(ctx, p.change)
	if err != nil {
		return "", err
	}
	commit := github.NewCommit{Message: p.message, Parents: p.change.Parents, BaseTree: recipe.Base, Tree: recipe.Tree, Read: m.Blob}
	for _, edit := range recipe.Edits {
		file := github.File{Path: edit.Path, Mode: edit.New.Mode, SHA: edit.New.SHA, Known: recipe.Known[edit.New.SHA]}
		if !edit.New.Exists() {
			file = github.File{Path: edit.Path, Mode: edit.Old.Mode}
		}
		commit.Files = append(commit.Files, file)
	}
	sha, err := r.github(target).SignedCommit(ctx, commit)
	// The API does not say which file it refuses a tree for.
	isWorkflow := func(f github.File) bool { return limits.Paths{limits.Workflows}.Match(f.Path) }
	if errors.Is(err, github.ErrTreeRefused) && slices.ContainsFunc(commit.Files, isWorkflow) {
		err = errors.Join(err, mirror.ErrWorkflow)
	}
	return sha, err
}

// identity returns the author of a target's commits.
func (r *run) identity(ctx context.Context, target *task.Target) (mirror.Identity, error) {
	if !target.OnGitHub() {
		return mirror.Identity{Name: "moltenhub", Email: "moltenhub@localhost"}, nil
	}
	me, err := r.opts.GitHub.Identity(ctx)
	return mirror.Identity{Name: me.Login, Email: me.Email}, err
}
