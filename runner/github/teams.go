package github

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	gh "github.com/google/go-github/v66/github"
)

// InTeam reports whether a user is a member of a team, named by its slug in the
// repository's organisation or as organisation/slug. An invitation does not
// count. The App needs the organisation permission to read members.
func (r *Repo) InTeam(ctx context.Context, team, login string) (bool, error) {
	org, slug, qualified := strings.Cut(strings.ToLower(strings.TrimPrefix(team, "@")), "/")
	if !qualified {
		org, slug = r.repo.Owner, org
	}
	if !strings.EqualFold(org, r.repo.Owner) {
		return false, nil // an installation sees only its own organisation's teams
	}
	return call(ctx, r.session, "read a team's members", func(api *gh.Client) (bool, error) {
		membership, _, err := api.Teams.GetTeamMembershipBySlug(ctx, r.repo.Owner, slug, url.PathEscape(login))
		return membership.GetState() == "active", allow(err, http.StatusNotFound)
	})
}
