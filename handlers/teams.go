package handlers

import (
	"context"

	"github.com/moltenhub-app/moltenhub/runner/failure"
)

// checkTeams refuses a writer who is in none of the operator's teams, if there
// are any. Unlike a stranger, a writer is told why.
func (h *Handlers) checkTeams(ctx context.Context, d *decision) error {
	if len(h.teams) == 0 || d.unasked {
		return nil
	}
	for _, team := range h.teams {
		if member, err := h.github.Repo(d.repo).InTeam(ctx, team, d.sender.Login); member || err != nil {
			return err
		}
	}
	return failure.New(failure.User, d.sender.Login+" is in none of the teams that may give commands.",
		"Ask a member to give it, or ask the operator to change `limits.teams`.")
}
