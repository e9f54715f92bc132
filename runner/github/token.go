package github

import (
	"context"
	"net/http"
	"time"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/github/rest"
)

// ampleLife is what a read token must have left to be used again: enough for
// the first fetch of a very large repository.
const ampleLife = 45 * time.Minute

type gitToken struct {
	value   string
	expires time.Time
}

// reach is what a git token is for.
type reach struct{ installation, repo int64 }

// Token returns a password for git that reaches only this repository's
// contents. One that can write is always new, and covers workflow files if the
// installation allows that. A client made with a token returns that token.
func (r *Repo) Token(ctx context.Context, write bool) (string, error) {
	switch {
	case !r.client.isApp():
		return r.client.token, nil
	case write:
		return r.writeToken(ctx)
	}
	key := reach{r.repo.Installation, r.repo.ID}
	kept, _ := r.client.readTokens.Load(key)
	if token, _ := kept.(gitToken); time.Until(token.expires) > ampleLife {
		return token.value, nil
	}
	token, err := r.mint(ctx, gh.InstallationPermissions{Contents: new("read")})
	if err != nil {
		return "", err
	}
	r.client.readTokens.Store(key, token)
	return token.value, nil
}

// writeToken asks what the installation allows while it mints the token that
// most installations need, which saves a round trip before each push.
func (r *Repo) writeToken(ctx context.Context) (string, error) {
	var token gitToken
	var workflows bool
	err := together(ctx,
		func(ctx context.Context) (err error) {
			token, err = r.mint(ctx, gh.InstallationPermissions{Contents: new("write")})
			return err
		},
		func(ctx context.Context) error {
			return r.client.self.Do(ctx, "read the installation's permissions", func(api *gh.Client) error {
				installation, _, err := api.Apps.FindRepositoryInstallation(ctx, r.repo.Owner, r.repo.Name)
				workflows = installation.GetPermissions().GetWorkflows() == "write"
				return rest.Allow(err, http.StatusNotFound) // minting explains that better
			})
		},
	)
	if err == nil && workflows {
		token, err = r.mint(ctx, gh.InstallationPermissions{Contents: new("write"), Workflows: new("write")})
	}
	if err != nil {
		return "", err
	}
	return token.value, nil
}

func (r *Repo) mint(ctx context.Context, permissions gh.InstallationPermissions) (gitToken, error) {
	action := "get a git token for " + r.repo.FullName()
	return rest.Call(ctx, r.client.self, action, func(api *gh.Client) (gitToken, error) {
		token, _, err := api.Apps.CreateInstallationToken(ctx, r.repo.Installation, &gh.InstallationTokenOptions{
			RepositoryIDs: []int64{r.repo.ID}, Permissions: &permissions,
		})
		if err != nil {
			return gitToken{}, rest.ClassifyMint(action, err)
		}
		return gitToken{token.GetToken(), token.GetExpiresAt().Time}, nil
	})
}
