package handlers

import (
	"context"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/settings"
)

// authorise returns why an order does not count, or nothing if it does. An
// order that does not count gets no reply, which could be used to flood.
func (h *Handlers) authorise(ctx context.Context, d decision) (objection string, err error) {
	if d.repo.Installation == 0 || d.repo.ID == 0 {
		return "the delivery names no installation or no repository", nil
	}
	app, err := h.github.Identity(ctx)
	switch {
	case err != nil:
		return "", err
	case !strings.EqualFold(d.repo.Owner, app.Owner) && !listed(h.accounts, d.repo.Owner):
		return "the account " + d.repo.Owner + " does not own the App, and the operator has not listed it", nil
	case d.clicked != nil && d.clicked.app != app.AppID:
		return "the check belongs to another App", nil
	}
	if d.provided != nil {
		objection, err := d.provided(surroundings{app: app, review: func() (settings.Review, error) {
			s, err := h.runner.Settings(ctx, d.repo)
			return s.Review, err
		}})
		if objection != "" || err != nil {
			return objection, err
		}
	}
	if d.sender.isBot() {
		// A bot has no permission of its own: only the settings can vouch for it.
		return unless(d.unasked, botsGiveNoOrders), nil
	}
	canWrite, err := h.github.Repo(d.repo).CanWrite(ctx, d.sender.Login)
	return unless(canWrite, d.sender.Login+" has no write access"), err
}
