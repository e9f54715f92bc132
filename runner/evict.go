package runner

import (
	"context"

	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Evict stops a repository's tasks and deletes this node's copies of it:
// workspaces, mirror and caches. The reason is a public sentence.
func (r *Runner) Evict(ctx context.Context, repo int64, reason string) error {
	tasks, err := r.store.Tasks(ctx, task.Selector{Repo: repo}, store.All)
	if err != nil {
		return err
	}
	// Most repositories of a large installation were never touched.
	if len(tasks) == 0 && !r.opts.Workspaces.HasMirror(mirrorKey(repo)) {
		return nil
	}
	if _, err := r.Stop(ctx, task.Selector{Repo: repo}, reason); err != nil {
		return err
	}
	for _, t := range tasks {
		r.discard(t.Workspace)
	}
	if err := r.ForgetSetup(ctx, repo); err != nil {
		return err
	}
	return r.opts.Workspaces.RemoveMirror(ctx, mirrorKey(repo))
}
