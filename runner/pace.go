package runner

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/checks"
)

// nextLook returns when to look again if no event comes.
func (r *run) nextLook(ctx context.Context, since, deadline time.Time) time.Time {
	waiting, err := r.store.Waiting(ctx)
	if err != nil && ctx.Err() == nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the next look is paced as if no other task waited")
	}
	at := time.Now().Add(checks.Pause(r.opts.Poll, time.Since(since), waiting))
	if !deadline.IsZero() && deadline.Before(at) {
		return deadline
	}
	return at
}
