package runner

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/store"
)

// maxDiff is how much of a commit's diff is kept for the dashboard.
const maxDiff = 512 << 10

// keepDiff stages what the nth target's work changes, now that it is pushed as
// sha. The mirror cannot be asked later: it belongs to one node, and is pruned.
// A merge is passed over, since nearly all of its diff is other people's.
func (r *run) keepDiff(ctx context.Context, n int, sha string) {
	target := r.task.Targets[n]
	if len(target.Work.Parents) != 1 {
		return
	}
	var patch head
	if err := r.mirror(target).Diff(ctx, target.Work.Parents[0], target.Work.Tree, &patch); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the dashboard will lack this commit's diff")
		return
	}
	redact := r.opts.Secrets.Redact
	diff := store.Diff{Target: n, SHA: sha, At: time.Now(), Title: redact(r.task.Result.Title), Patch: redact(string(patch.kept)), Cut: patch.cut}
	ctx = context.WithoutCancel(ctx) // the commit has a context of its own
	r.stage(func(tx store.Tx) error { return tx.AddDiff(ctx, r.task.ID, diff) })
}

// head keeps the first maxDiff bytes that are written to it.
type head struct {
	kept []byte
	cut  bool
}

func (h *head) Write(p []byte) (int, error) {
	room := min(len(p), maxDiff-len(h.kept))
	h.kept, h.cut = append(h.kept, p[:room]...), h.cut || room < len(p)
	return len(p), nil
}
