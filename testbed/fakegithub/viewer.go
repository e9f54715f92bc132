package fakegithub

import "github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"

// getRepo adds what a person may do there. An installation's token is shown nothing.
func getRepo(c *call) reply {
	var role Role
	personal := c.token != nil && c.token.isPersonal()
	if personal {
		role = c.repo.roles[c.token.user]
	}
	return ok(struct {
		wire.Repo
		Permissions map[string]bool `json:"permissions"`
	}{c.repo.json(), map[string]bool{"admin": role == Admin, "push": personal && role.writes(), "pull": personal}})
}
