package status

import (
	"context"
	"fmt"

	"github.com/moltenhub-app/moltenhub/runner/github"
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
		wishes = append(wishes, wish{slot: slot, content: state, phase: state, write: r.rewrite(target, func(pull github.Pull) (string, bool) {
			// A task at work learns of a push from git, sooner than the API does.
			head := target.Head
			if t.Status.Ended() {
				head = pull.HeadSHA
			}
			return report.ReplaceProof(pull.Body, report.Proof(pushed, head))
		})})
	}
	return wishes
}

// related wishes for each of a task's pull requests to link to the others.
func (r *Reporter) related(t *task.Task) []wish {
	var wishes []wish
	for n, target := range t.Targets {
		links := report.Related(t, target)
		if links == "" {
			continue
		}
		wishes = append(wishes, wish{slot: fmt.Sprint("related/", n), content: links, phase: links, write: r.rewrite(target, func(pull github.Pull) (string, bool) {
			return report.ReplaceRelated(pull.Body, links)
		})})
	}
	return wishes
}

// rewrite returns the write that edits a description as it then stands, if that changes it.
func (r *Reporter) rewrite(target *task.Target, edit func(github.Pull) (body string, changed bool)) func(context.Context, int64) (int64, error) {
	return func(ctx context.Context, _ int64) (int64, error) {
		repo := r.github.Repo(target.GitHub)
		pull, err := repo.Pull(ctx, target.Pull.Number)
		if err != nil {
			return 0, err
		}
		if body, changed := edit(pull); changed {
			return 0, repo.EditPull(ctx, pull.Number, body)
		}
		return 0, nil
	}
}
