package workspace

import (
	"context"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/sourcegraph/conc"
)

const (
	minSizePause = time.Second
	// restPerWalk keeps the measuring of a large tree to a small part of one processor.
	restPerWalk = 10
	// entryCost is charged for each file and directory, so that empty ones count too.
	entryCost = 512
)

// Within returns a context that ends, with the given cause, soon after the
// workspace's files come to more than limit bytes. Calling stop ends it too.
func (w *Workspace) Within(ctx context.Context, limit int64, cause error) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var watching conc.WaitGroup
	watching.Go(func() {
		for pause := minSizePause; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			start := time.Now()
			if w.exceeds(ctx, limit) {
				cancel(cause)
			}
			pause = max(minSizePause, restPerWalk*time.Since(start))
		}
	})
	return ctx, func() {
		cancel(nil)
		watching.Wait()
	}
}

// exceeds passes over what it cannot read, since a jail is changing the files.
func (w *Workspace) exceeds(ctx context.Context, limit int64) bool {
	left := limit
	_ = filepath.WalkDir(w.dir, func(_ string, entry fs.DirEntry, unreadable error) error {
		if unreadable == nil {
			if info, err := entry.Info(); err == nil {
				left -= max(entryCost, info.Size())
			}
		}
		if left < 0 || ctx.Err() != nil {
			return fs.SkipAll
		}
		return nil
	})
	return left < 0
}
