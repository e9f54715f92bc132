package fakegithub

import (
	"net/http"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

// listOwnRepos lists what a person has been given access to, with or without the App.
func listOwnRepos(c *call) reply {
	if !c.token.isPersonal() {
		return refuse(http.StatusForbidden, inaccessible)
	}
	return ok(each(page(c, where(c.s.repos, c.token.covers)), c.withPermissions))
}

type permittedRepo struct {
	wire.Repo
	Permissions map[string]bool `json:"permissions"`
}

func (c *call) withPermissions(r *Repo) permittedRepo {
	role := r.roles[c.token.user]
	return permittedRepo{r.json(), map[string]bool{"pull": true, "push": role.writes(), "admin": role == Admin}}
}
