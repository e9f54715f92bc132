package github

import (
	"context"
	"time"

	gh "github.com/google/go-github/v66/github"
	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/github/transport"
)

// overtakeTime is how old a look for an earlier post can get before another
// worker may have taken over and posted it too.
const overtakeTime = 5 * time.Second

// reconcile removes the copies that a slow write may have made, and returns the
// original. It goes on without a lease, since whoever was overtaken has none.
func reconcile[T any](ctx context.Context, r *Repo, original func(context.Context, *gh.Client) (T, error)) T {
	ctx, cancel := context.WithTimeout(transport.Unfenced(ctx), transport.Timeout)
	defer cancel()
	first, err := rest.Call(ctx, r.session, "remove a duplicate", func(api *gh.Client) (T, error) { return original(ctx, api) })
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("something may have been posted twice")
	}
	return first
}
