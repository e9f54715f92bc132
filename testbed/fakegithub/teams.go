package fakegithub

import (
	"net/http"
	"slices"
	"strings"
)

type membership struct{ team, member *User }

// Join makes a person a member of a [Server.Team].
func (s *Server) Join(team, member *User) {
	defer s.write()()
	s.memberships = append(s.memberships, membership{team, member})
}

func getTeamMembership(c *call) reply {
	if !grants(c.token.permissions, "members", "read") {
		c.header.Set("X-Accepted-GitHub-Permissions", "members=read")
		return refuse(http.StatusForbidden, inaccessible)
	}
	team := c.s.users[strings.ToLower(c.PathValue("org")+"/"+c.PathValue("team_slug"))]
	if !slices.Contains(c.s.memberships, membership{team, c.s.users[strings.ToLower(c.PathValue("username"))]}) {
		return notFound()
	}
	return ok(struct {
		URL   string `json:"url"`
		Role  string `json:"role"`
		State string `json:"state"`
	}{c.s.APIURL + c.URL.Path, "member", "active"})
}
