package status

import (
	"context"
	"fmt"

	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// related wishes for each of a task's pull requests to link to the others.
func (r *Reporter) related(t *task.Task) []wish {
	var wishes []wish
	for n, target := range t.Targets {
		links := report.Related(t, target)
		if links == "" {
			continue
		}
		wishes = append(wishes, wish{slot: fmt.Sprint("related/", n), content: links, phase: links, write: func(ctx context.Context, _ int64) (int64, error) {
			repo := r.github.Repo(target.GitHub)
			pull, err := repo.Pull(ctx, target.Pull.Number)
			if err != nil {
				return 0, err
			}
			if body, changed := report.ReplaceRelated(pull.Body, links); changed {
				return 0, repo.EditPull(ctx, pull.Number, body)
			}
			return 0, nil
		}})
	}
	return wishes
}
