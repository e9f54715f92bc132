package runner

import (
	"context"
	"fmt"
	"path"

	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/prompt"
	"github.com/moltenhub-app/moltenhub/runner/site"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

const maxMerges = 3

// conflicts reports whether a target's head cannot be merged into its base.
// GitHub works that out in the background and no event says when, so anything
// but a plain yes is put to git instead of being waited for.
func (r *run) conflicts(ctx context.Context, target *task.Target, pull github.Pull) (bool, error) {
	known := pull.Mergeable != nil
	if known && *pull.Mergeable && !target.Watch.Conflicts {
		return false, nil
	}
	base, err := r.tip(ctx, target, target.Base)
	if err != nil {
		return false, err
	}
	merged, files, err := r.mirror(target).Merge(ctx, target.Head, base)
	// GitHub refuses some merges that git can make. Pushing the merge settles those.
	return len(files) > 0 || known && !*pull.Mergeable && len(merged.Parents) > 1, err
}

// conflicted follows a pull request that cannot be merged, on which CI does not start.
func (r *run) conflicted(target *task.Target) (task.Move, error) {
	target.Watch.Verdict = checks.Verdict{Outcome: checks.Conflicted}
	if !r.task.MayRepair(target) {
		return task.Move{}, failure.New(failure.User, "The pull request conflicts with its base, so its checks cannot run.",
			"Resolve the conflicts, or ask with `/agent resolve the conflicts`.")
	}
	return r.toRepair(task.FixConflicts), nil
}

func (r *run) repairConflicts(ctx context.Context) (task.Move, error) {
	t := r.task
	if err := r.catchUp(ctx); err != nil {
		return task.Move{}, err
	}
	var files []string
	for n, target := range t.Targets {
		if !target.Watch.Conflicts && len(target.Work.Conflicts) == 0 {
			continue
		}
		if target.Merges >= maxMerges {
			return task.Move{}, failure.New(failure.Agent,
				fmt.Sprintf("The conflicts are not resolved after %d attempts, and nothing with a conflict marker was pushed.", maxMerges),
				"Resolve them by hand, or use `/agent retry` for more attempts.")
		}
		if target.Watch.Conflicts {
			if _, err := r.mergeBase(ctx, n, false); err != nil {
				return task.Move{}, err
			}
		}
		target.Watch.Conflicts = false
		target.Merges++
		files = append(files, conflictedFiles(t, n)...)
	}
	if len(files) == 0 {
		return task.Go(task.StepGuard), nil
	}
	return r.setTurn(ctx, task.FixConflicts, prompt.FixConflicts(files)), nil
}

// mergeBase makes the merge of the base branch the nth target's work, and
// reports whether it has conflicts. With onlyConflicts, a clean merge is not kept.
func (r *run) mergeBase(ctx context.Context, n int, onlyConflicts bool) (bool, error) {
	target := r.task.Targets[n]
	base, err := r.tip(ctx, target, target.Base)
	if err != nil {
		return false, err
	}
	merged, conflicts, err := r.mirror(target).Merge(ctx, target.Head, base)
	if err != nil || onlyConflicts && len(conflicts) == 0 {
		return false, err
	}
	r.setWork(ctx, n, merged, conflicts)
	r.sites.DropWorkspace()
	r.task.Warn(fmt.Sprintf("The pull request conflicted with %s, which called for a merge.", markdown.Code(target.Base)))
	return len(conflicts) > 0, nil
}

// conflictedFiles returns the nth target's unresolved files, as the agent finds them.
func conflictedFiles(t *task.Task, n int) []string {
	var files []string
	for _, file := range t.Targets[n].Work.Conflicts {
		files = append(files, path.Join(site.TreePath(t, n), file))
	}
	return files
}
