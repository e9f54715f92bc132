package status

import (
	"context"
	"fmt"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// checkedHead returns the commit that carries a task's check run, if any does.
func checkedHead(t *task.Task, target *task.Target) string {
	switch {
	case !target.OnGitHub() || !target.HasPull() || t.Choices.Unposted:
		return ""
	case t.Kind == task.Review:
		return t.Passes.Commit
	case t.Kind == task.Change && target.Pushes > 0:
		return target.Head
	}
	return ""
}

func checkSlot(target int, head string) string { return fmt.Sprintf("check/%d/%s", target, head) }

// checkRuns wishes for a check run on each target's head, and for those on
// earlier heads to be concluded, since nothing else ever would.
func (r *Reporter) checkRuns(view report.View, posts map[string]store.Post) []wish {
	var wishes []wish
	for n, target := range view.Task.Targets {
		current := checkedHead(view.Task, target)
		if current == "" {
			continue
		}
		add := func(head string, run github.CheckRun) {
			run.Name, run.Head, run.ExternalID, run.DetailsURL = report.CheckName, head, view.Task.ID, view.URL
			w := wish{slot: checkSlot(n, head), content: fmt.Sprint(run), phase: phase(view.Task), write: func(ctx context.Context, id int64) (int64, error) {
				// Only an App can make check runs.
				if me, err := r.github.Identity(ctx); err != nil || me.AppID == 0 {
					return 0, err
				}
				return r.github.Repo(target.GitHub).SetCheck(ctx, id, run)
			}}
			if run.Conclusion != "" && run.Conclusion != report.ActionRequired {
				w.phase = ended
			}
			wishes = append(wishes, w)
		}
		add(current, report.WithProof(report.Check(view), view.Task, target))
		for slot, post := range posts {
			if head, ok := strings.CutPrefix(slot, checkSlot(n, "")); ok && head != current && post.Phase != ended {
				add(head, report.SupersededCheck(current))
			}
		}
	}
	return wishes
}

// Concluded reports whether the check run on a task's primary target has been
// given its conclusion.
func (r *Reporter) Concluded(ctx context.Context, t *task.Task) (bool, error) {
	posts, err := r.posts(ctx, t.ID)
	head := checkedHead(t, t.Primary())
	return head == "" || posts[checkSlot(0, head)].Phase == ended, err
}
