package desk

import (
	"context"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// maxRecall bounds how many of a repository's changes are looked through after a merge.
const maxRecall = 200

// recallConflicted follows a merge, which may have put the App's other pull
// requests in conflict. No event says so, and GitHub's own answer lags, so git
// is asked. Only the tasks that have a conflict to resolve are disturbed.
func (d *Desk) recallConflicted(ctx context.Context, repo int64) error {
	tasks, err := d.store.Tasks(ctx, task.Selector{Repo: repo, Kind: task.Change}, maxRecall)
	if err != nil {
		return err
	}
	standing := task.Standing(tasks, repo)
	if len(standing) == 0 {
		return nil
	}
	const heads = "refs/heads/"
	var refs []string
	for _, one := range standing {
		refs = append(refs, heads+one.Target.Branch, heads+one.Target.Base)
	}
	m := d.host.Mirror(standing[0].Target)
	tips, err := m.Fetch(ctx, refs...)
	if err != nil {
		return err
	}
	for _, one := range standing {
		head, base := tips[heads+one.Target.Branch], tips[heads+one.Target.Base]
		if head == "" || base == "" {
			continue
		}
		_, files, err := m.Merge(ctx, head, base)
		if failure.Is(err, failure.User) {
			zerolog.Ctx(ctx).Warn().Err(err).Str("task", one.Task.ID).Msg("a pull request cannot be compared with its base")
			continue
		}
		if err == nil && len(files) > 0 {
			err = d.recall(ctx, repo, one.Target.Pull.Number)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// recall sends the task that stands for a pull request back to its checks. It
// is chosen again, since an order may have come in the meantime.
func (d *Desk) recall(ctx context.Context, repo int64, pull int) error {
	return d.store.Write(ctx, func(tx store.Tx) error {
		newest, err := tx.Tasks(ctx, task.Selector{Repo: repo, Number: pull, Kind: task.Change}, Recent)
		if err != nil {
			return err
		}
		standing := task.Standing(newest, repo)
		i := slices.IndexFunc(standing, func(one task.Holder) bool { return one.Target.Pull.Number == pull })
		if i < 0 {
			return nil
		}
		standing[i].Recall(time.Now())
		return d.restart(ctx, tx, standing[i].Task)
	})
}
