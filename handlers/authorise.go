package handlers

import (
	"context"

	"github.com/moltenhub-app/moltenhub/handlers/event"
	"github.com/moltenhub-app/moltenhub/runner/settings"
)

// authorise returns why an order does not count, or nothing if it does. An
// order that does not count gets no reply, which could be used to flood.
func (h *Handlers) authorise(ctx context.Context, d event.Decision) (objection string, err error) {
	if d.Repo.Installation == 0 || d.Repo.ID == 0 {
		return "the delivery names no installation or no repository", nil
	}
	app, err := h.github.Identity(ctx)
	if err != nil {
		return "", err
	}
	objection, err = d.Objection(event.Surroundings{App: app, Accounts: h.accounts, Review: func() (settings.Review, error) {
		s, err := h.runner.Settings(ctx, d.Repo)
		return s.Review, err
	}})
	if objection != "" || err != nil || d.Sender.IsBot() {
		return objection, err
	}
	if canWrite, err := h.github.Repo(d.Repo).CanWrite(ctx, d.Sender.Login); !canWrite || err != nil {
		return d.Sender.Login + " has no write access", err
	}
	return "", nil
}

// checkTeams refuses a writer who is in none of the operator's teams, if there
// are any. Unlike a stranger, a writer is told why.
func (h *Handlers) checkTeams(ctx context.Context, d *event.Decision) error {
	if d.Unasked {
		return nil
	}
	return h.github.Repo(d.Repo).RequireTeam(ctx, h.teams, d.Sender.Login)
}
