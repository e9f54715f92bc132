package runner

import (
	"context"
	"errors"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Tasks returns the most recent matching tasks, newest first.
func (r *Runner) Tasks(ctx context.Context, sel task.Selector) ([]*task.Task, error) {
	return r.store.Tasks(ctx, sel, recentTasks)
}

// Watching reports whether an active task is watching a commit.
func (r *Runner) Watching(ctx context.Context, repo int64, head string) (bool, error) {
	return r.store.Watching(ctx, repo, head)
}

// Settings returns a repository's effective settings.
func (r *Runner) Settings(ctx context.Context, repo task.Repo) (settings.Settings, error) {
	ofOwner, ofRepo, err := r.opts.GitHub.Repo(repo).SettingsFiles(ctx)
	if err != nil {
		return settings.Settings{}, err
	}
	return settings.Resolve(r.opts.Defaults, r.opts.Ceilings, ofOwner, ofRepo)
}

// Follow calls see with a task and its new events whenever there may be news,
// until the task has ended and GitHub shows it, or see returns an error.
// Events up to the one numbered after are passed over.
func (r *Runner) Follow(ctx context.Context, id string, after int64, see func(*task.Task, []store.Event) error) error {
	const (
		page = 500
		// Other nodes' writes raise no signal here.
		otherNodes = time.Second
	)
	for {
		changed := r.store.Changed()
		t, err := r.store.Task(ctx, id)
		if err != nil {
			return err
		}
		events, err := r.store.Events(ctx, id, after, page)
		if err != nil {
			return err
		}
		if err := see(t, events); err != nil {
			return err
		}
		if len(events) > 0 {
			after = events[len(events)-1].Seq
			continue
		}
		if t.Status.Ended() {
			if reported, err := r.store.Reported(ctx, id); err != nil || reported >= t.Version || t.Forgotten {
				return err
			}
		}
		select {
		case <-changed:
		case <-time.After(otherNodes):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Sweep deletes the workspaces and tasks that have been kept long enough.
func (r *Runner) Sweep(ctx context.Context) error {
	err := r.opts.Workspaces.Sweep(ctx, func(name string) bool {
		t, err := r.store.Task(ctx, ownerOf(name))
		// A running task may have sites that it has not recorded.
		return err == nil && (t.Status == task.Running || t.Workspace == name && !t.Status.Ended())
	})
	return errors.Join(err, r.opts.Caches.Sweep(ctx, time.Now()),
		r.store.Write(ctx, func(tx store.Tx) error { return tx.Prune(ctx, time.Now().Add(-r.opts.Retention)) }))
}
