package handlers

import "context"

// checkTeams refuses a writer who is in none of the operator's teams, if there
// are any. Unlike a stranger, a writer is told why.
func (h *Handlers) checkTeams(ctx context.Context, d *decision) error {
	if d.unasked {
		return nil
	}
	return h.github.Repo(d.repo).RequireTeam(ctx, h.teams, d.sender.Login)
}
