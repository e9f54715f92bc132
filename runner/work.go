package runner

import (
	"context"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

// setWork stages a change as the nth target's work.
func (r *run) setWork(ctx context.Context, n int, change mirror.Change, conflicts []string) {
	target := r.task.Targets[n]
	if change.Empty {
		target.Work, change.Pack = task.Work{}, nil
	} else {
		target.Work = task.Work{Parents: change.Parents, Tree: change.Tree, At: time.Now(), Conflicts: conflicts}
	}
	r.put(ctx, store.Pack(n), change.Pack)
}

// dropWork forgets the nth target's work.
func (r *run) dropWork(ctx context.Context, n int) {
	r.setWork(ctx, n, mirror.At(r.task.Targets[n].Head), nil)
}
