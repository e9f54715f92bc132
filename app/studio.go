package app

import (
	"strings"

	"github.com/moltenhub-app/moltenhub/app/studio"
	"github.com/moltenhub-app/moltenhub/runner/fleet"
)

func (p *parts) studio() *studio.Studio {
	s := &studio.Studio{
		Resolver: p.resolver(), Runner: p.runner, Store: p.Store, Teams: p.config.Limits.Teams, Speech: p.config.Speech,
		GitHubURL: strings.TrimRight(p.config.GitHub.WebURL, "/"), DefaultRepository: p.config.DefaultRepository,
	}
	if p.config.HasApp() {
		s.Fleet = fleet.New(p.db)
	}
	return s
}
