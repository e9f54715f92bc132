package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/brief"
	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/desk"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/prompt"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

func isPublic(target *task.Target) bool { return target.OnGitHub() && !target.GitHub.Private }

// holds reports whether the task's pushes to a target skip CI.
func (r *run) holds(target *task.Target) bool {
	return r.opts.Limits.HoldCI && r.task.Outsider != "" && isPublic(target)
}

// noticePublic finds out whether a repository has been made public since the
// task began, where that would hold the push that follows.
func (r *run) noticePublic(ctx context.Context, target *task.Target) error {
	if !r.opts.Limits.HoldCI || r.task.Outsider == "" || !target.GitHub.Private {
		return nil
	}
	now, ok, err := r.github(target).Current(ctx)
	if ok && !now.Private {
		target.GitHub.Private, target.Work.Signed = false, "" // the commit needs another message
	}
	return err
}

// findOutsider notes someone without write access whose words reach the agent.
// What an earlier task read counts too: it lives on in the branch and in the
// conversation. A private repository is no exception, since it may be made public.
func (r *run) findOutsider(ctx context.Context, told prompt.Context, earlier []*task.Task) error {
	t := r.task
	for _, other := range earlier {
		t.Outsider = cmp.Or(t.Outsider, other.Outsider)
		if held := other.Primary().Hold.Commit; held == t.Primary().Head {
			t.Primary().Hold = task.Hold{Commit: held}
		}
	}
	if err := r.inheritHolds(ctx); err != nil {
		return err
	}
	if t.Outsider != "" || len(told.Subjects) == 0 {
		return nil
	}
	me, err := r.opts.GitHub.Identity(ctx)
	if err != nil {
		return err
	}
	var authors []string
	for _, subject := range told.Subjects {
		authors = append(authors, cmp.Or(subject.Author, "ghost")) // GitHub's name for a deleted account
	}
	for _, comment := range told.Comments {
		authors = append(authors, comment.Author)
	}
	authors = slices.DeleteFunc(authors, func(login string) bool { return login == me.Login || login == t.Requester() })
	writer, err := brief.Writers(ctx, r.github(t.Primary()), authors)
	if i := slices.IndexFunc(authors, func(login string) bool { return !writer[login] }); err == nil && i >= 0 {
		t.Outsider = authors[i]
	}
	return err
}

// inheritHolds keeps CI off work that starts from a held commit, even if it was
// asked for somewhere else: its push would run the held code too.
func (r *run) inheritHolds(ctx context.Context) error {
	for _, target := range r.task.Targets {
		if !target.OnGitHub() || target.Head == "" || target.Head == target.Trusted {
			continue
		}
		others, err := r.store.Tasks(ctx, task.Selector{Repo: target.GitHub.ID, Head: target.Head, Kind: task.Change}, desk.Recent)
		if err != nil {
			return err
		}
		for _, other := range others {
			if slices.ContainsFunc(other.Targets, func(was *task.Target) bool { return was.Hold.Commit == target.Head }) {
				r.task.Outsider = cmp.Or(r.task.Outsider, other.Outsider)
			}
		}
	}
	return nil
}

// mergeMessage returns what replaces GitHub's own message for a merge, if anything
// must. That of a squash quotes every commit, and a skip marker would keep CI off the base.
func (r *run) mergeMessage(target *task.Target) string {
	if r.task.Outsider == "" || !isPublic(target) || target.Settings.Review.MergeMethod != "squash" {
		return ""
	}
	return "See " + target.Pull.URL
}

// watchOnceReleased waits for a writer while CI is held, since the silence of
// a skipped commit is no verdict, and then watches the checks.
func (r *run) watchOnceReleased(ctx context.Context) (task.Move, error) {
	for _, target := range r.task.Targets {
		if !target.Held() {
			continue
		}
		if err := r.followHold(ctx, target); err != nil {
			return task.Move{}, err
		}
		switch since := target.Watch.Since; {
		case !target.Held():
		case time.Since(since) > checks.MaxWait:
			return task.Move{}, failure.New(failure.User, "Nobody has released CI, so it has not run.", "Use `/agent retry`, then release it.")
		default:
			return task.Wait(r.nextLook(ctx, since, time.Time{}), report.Held(r.task, target)), nil
		}
	}
	return r.watchChecks(ctx)
}

// followHold ends a hold that has been released, waived or overtaken.
func (r *run) followHold(ctx context.Context, target *task.Target) error {
	if !r.opts.Limits.HoldCI {
		target.Hold.ReleasedBy = cmp.Or(target.Hold.ReleasedBy, "the operator")
	}
	if target.Hold.ReleasedBy != "" {
		if err := r.startCI(ctx, target); !errors.Is(err, mirror.ErrMoved) {
			return err
		}
	}
	_, err := r.look(ctx, target)
	if target.Held() {
		target.Watch.Verdict = checks.Verdict{}
	}
	return err
}

// startCI pushes an empty commit on top of the held one. The lease keeps it off
// any other commit, and keeps a repeat from pushing a second.
func (r *run) startCI(ctx context.Context, target *task.Target) error {
	sha, err := r.deliver(ctx, target, parcel{
		change: mirror.At(target.Head), message: report.ReleaseMessage(target.Hold), at: target.Watch.Since, signed: &target.Hold.Signed,
	})
	if err == nil {
		target.Proof.Carry(target.Head, sha)
		target.Released(sha, time.Now())
	}
	return err
}
