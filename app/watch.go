package app

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/app/reviewwatch"
	"github.com/moltenhub-app/moltenhub/runner/github"
)

// watchReviews reviews what is asked of the token's user until ctx ends. It
// returns at once if there is no token or the watch is off.
func (p *parts) watchReviews(ctx context.Context) {
	cfg := p.config
	if cfg.GitHubToken == "" || !cfg.ReviewWatch.Enabled {
		return
	}
	user, err := github.NewWithToken(cfg.GitHub, cfg.GitHubToken)
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("review requests are not watched")
		return
	}
	watcher := reviewwatch.Watcher{Config: cfg.ReviewWatch, User: user, Resolver: p.resolver(), Admit: p.admitAccount, Runner: p.runner}
	p.node().repeatInTurn(ctx, "look for review requests", cfg.ReviewWatch.Poll, watcher.Pass)
}
