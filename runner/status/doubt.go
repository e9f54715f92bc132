package status

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/store"
)

// doubtCue is the slot whose digest changes each time that a task's posts are doubted.
const doubtCue = "cue/doubt"

// Doubt records that GitHub may not show what a task's posts say it does. The
// next report finds the comments and check runs by their markers and writes
// them again, which also removes a comment's duplicates.
func Doubt(ctx context.Context, tx store.Tx, id string) error {
	return tx.PutPost(ctx, id, store.Post{Slot: doubtCue, Digest: rand.Text(), At: time.Now()})
}

// doubted returns wishes that hold nothing written before the latest doubt to be true.
func doubted(posts map[string]store.Post, wishes []wish) []wish {
	cue, ok := posts[doubtCue]
	if !ok {
		return wishes
	}
	for i, w := range wishes {
		wishes[i].content += cue.Digest
		wishes[i].write = func(ctx context.Context, _ int64) (int64, error) { return w.write(ctx, 0) }
	}
	return wishes
}
