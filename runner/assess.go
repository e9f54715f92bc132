package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"math"

	"github.com/rs/xid"

	"github.com/moltenhub-app/moltenhub/runner/review"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

// assess enters a pass in the pull request's ledger and decides whether the
// loop goes on.
func (r *run) assess(ctx context.Context) (task.Move, error) {
	t := r.task
	if t.Turn.Answer != "" {
		if err := r.enterPass(ctx); err != nil {
			return task.Move{}, err
		}
	}
	if t.Kind == task.Review && t.Passes.Stopped == "" {
		return task.Go(task.StepReview), nil
	}
	return task.Go(task.StepPost), nil
}

// enterPass stores the ledger and the count of passes in one transaction, so a
// pass counts once however often this is cut off.
func (r *run) enterPass(ctx context.Context) error {
	t, target := r.task, r.task.Primary()
	answer, err := review.Parse(t.Turn.Answer)
	if err != nil {
		return err
	}
	files, trail, err := r.reading(ctx)
	if err != nil {
		return err
	}
	// What was dismissed while the reviewer worked must not be repaired.
	rehearsal, err := r.board().Dismiss(ctx)
	if err != nil {
		return err
	}
	pass := r.passOver(ctx, target, rehearsal.Commit)
	// This reads the files, which keeps git out of the transaction below.
	rehearsal.Apply(answer, pass)

	before := t.Passes
	before.Key = "review/" + xid.New().String()
	r.sites.DropWorkspace()
	t.Turn.Answer = ""
	r.stage(func(tx store.Tx) error {
		return tx.UpdateLedger(ctx, target.GitHub.ID, target.Pull.Number, func(ledger *review.Ledger) {
			account := answer
			ledger.Coverage, account.Unread = ledger.Coverage.After(files, answer.Unread, trail)
			t.Passes = before.Record(account, ledger.Apply(answer, pass), ledger, t.Kind == task.Change)
		})
	})
	return r.checkpoint(ctx)
}

// reading returns the files that the pass was to read, and what the transcript
// shows of that.
func (r *run) reading(ctx context.Context) ([]review.File, review.Trail, error) {
	data, err := r.store.Artifact(ctx, r.task.ID, store.Scope)
	if err != nil {
		return nil, review.Trail{}, err
	}
	var given scope
	if err := json.Unmarshal(data, &given); err != nil {
		return nil, review.Trail{}, fmt.Errorf("decode the pass's scope: %w", err)
	}
	events, err := r.store.Events(ctx, r.task.ID, given.After, math.MaxInt32)
	texts := map[store.EventKind][]string{}
	for _, event := range events {
		texts[event.Kind] = append(texts[event.Kind], event.Text)
	}
	return given.Files, review.NewTrail(texts[store.Command], texts[store.Output]), err
}

// passOver gives the ledger what it needs to follow its findings from an
// earlier commit to the pass's. What cannot be read, as after a force push,
// costs a finding only its place.
func (r *run) passOver(ctx context.Context, target *task.Target, earlier string) review.Pass {
	commit, m, files := r.task.Passes.Commit, r.mirror(target), map[string][]byte{}
	pass := review.Pass{Commit: commit, Renames: map[string]string{}, Source: func(path string) []byte {
		if _, read := files[path]; !read {
			files[path], _ = m.ReadFile(ctx, commit, path)
		}
		return files[path]
	}}
	if earlier == "" || earlier == commit {
		return pass
	}
	changes, _ := m.Changed(ctx, earlier, commit)
	for _, change := range changes {
		if change.Status == mirror.Renamed {
			pass.Renames[change.OldPath] = change.Path
		}
	}
	return pass
}
