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
	if len(tasks) == 0 && !r.opts.Workspaces.Mirrors.Has(mirrorKey(repo)) {
		return nil
	}
	if _, err := r.Stop(ctx, task.Selector{Repo: repo}, reason); err != nil {
		return err
	}
	return r.DeleteCopies(ctx, repo)
}

// DeleteCopies is the part of Evict that each node does for itself.
func (r *Runner) DeleteCopies(ctx context.Context, repo int64) error {
	tasks, err := r.store.Tasks(ctx, task.Selector{Repo: repo}, store.All)
	if err != nil || len(tasks) == 0 && !r.opts.Workspaces.Mirrors.Has(mirrorKey(repo)) {
		return err
	}
	// A task that has changed nodes has workspaces that it no longer names.
	owners := map[string]bool{}
	for _, t := range tasks {
		owners[t.ID] = true
	}
	if err := r.opts.Workspaces.Purge(ctx, func(name string) bool { return owners[ownerOf(name)] }); err != nil {
		return err
	}
	if err := r.ForgetSetup(ctx, repo); err != nil {
		return err
	}
	return r.opts.Workspaces.RemoveMirror(ctx, mirrorKey(repo))
}
