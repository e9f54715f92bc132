package status

import (
	"context"
	"fmt"

	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// PullCue is the slot whose digest changes with each piece of news about a pull
// request, so that its description is looked at again.
const PullCue = "cue/pull"

// descriptions wishes for the proof section of each pull request that the App
// opened to be about its newest commit, or to say that it is not.
func (r *Reporter) descriptions(t *task.Task, posts map[string]store.Post) []wish {
	var wishes []wish
	for n, target := range t.Targets {
		pushed, slot := target.Proof.Pushed, fmt.Sprint("description/", n)
		if pushed == nil || !target.HasOpenPull() || !target.Pull.Own {
			continue
		}
		_, edited := posts[slot]
		_, cued := posts[PullCue]
		if opened := target.Described != "" && target.Pushes == 1; opened && pushed.Head == target.Head && !edited && !cued {
			continue // it was opened with this proof
		}
		state := fmt.Sprint(pushed.Head, target.Head, t.Status.Ended())
		if t.Status.Ended() {
			state += posts[PullCue].Digest
		}
		wishes = append(wishes, wish{slot: slot, content: state, phase: state, write: func(ctx context.Context, _ int64) (int64, error) {
			repo := r.github.Repo(target.GitHub)
			pull, err := repo.Pull(ctx, target.Pull.Number)
			if err != nil {
				return 0, err
			}
			// A task at work learns of a push from git, sooner than the API does.
			head := target.Head
			if t.Status.Ended() {
				head = pull.HeadSHA
			}
			if body, changed := report.ReplaceProof(pull.Body, report.Proof(pushed, head)); changed {
				return 0, repo.EditPull(ctx, pull.Number, body)
			}
			return 0, nil
		}})
	}
	return wishes
}
