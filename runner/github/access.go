package github

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
)

// RequireTeam refuses a user who is in none of the teams, if there are any.
func (r *Repo) RequireTeam(ctx context.Context, teams []string, login string) error {
	if len(teams) == 0 {
		return nil
	}
	for _, team := range teams {
		if member, err := r.inTeam(ctx, team, login); member || err != nil {
			return err
		}
	}
	return failure.New(failure.User, login+" is in none of the teams that may give commands.",
		"Ask a member to give it, or ask the operator to change `limits.teams`.")
}

// inTeam reports whether a user is a member of a team, named by its slug in the
// repository's organisation or as organisation/slug. An invitation does not
// count. The App needs the organisation permission to read members.
func (r *Repo) inTeam(ctx context.Context, team, login string) (bool, error) {
	org, slug, qualified := strings.Cut(strings.ToLower(strings.TrimPrefix(team, "@")), "/")
	if !qualified {
		org, slug = r.repo.Owner, org
	}
	if !strings.EqualFold(org, r.repo.Owner) {
		return false, nil // an installation sees only its own organisation's teams
	}
	return rest.Call(ctx, r.session, "read a team's members", func(api *gh.Client) (bool, error) {
		membership, _, err := api.Teams.GetTeamMembershipBySlug(ctx, r.repo.Owner, slug, url.PathEscape(login))
		return membership.GetState() == "active", rest.Allow(err, http.StatusNotFound)
	})
}

// CanWrite reports whether a user may push to the repository.
func (r *Repo) CanWrite(ctx context.Context, login string) (bool, error) {
	return rest.Call(ctx, r.session, "read a user's permission", func(api *gh.Client) (bool, error) {
		level, _, err := api.Repositories.GetPermissionLevel(ctx, r.repo.Owner, r.repo.Name, url.PathEscape(login))
		// The maintain role and custom roles are reported as the one they build on.
		return level.GetPermission() == "write" || level.GetPermission() == "admin", rest.Allow(err, http.StatusNotFound)
	})
}

// ReadOnly reports whether the token's user is known to lack write access.
// GitHub shows an installation's token no permission at all, not even to read.
func (r *Repo) ReadOnly(ctx context.Context) (bool, error) {
	if r.client.isApp() {
		return false, nil
	}
	return rest.Call(ctx, r.session, "read the token's access to "+r.repo.FullName(), func(api *gh.Client) (bool, error) {
		repo, _, err := api.Repositories.Get(ctx, r.repo.Owner, r.repo.Name)
		may := repo.GetPermissions()
		return may["pull"] && !may["push"], err
	})
}
