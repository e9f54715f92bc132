// Package webflow holds what a person does on GitHub in a browser, and the
// calls that follow: registering the App from a manifest, and signing in through
// it. Neither uses the App's key.
package webflow

import (
	"context"
	"errors"
	"net/http"
	"slices"

	gh "github.com/google/go-github/v66/github"
	"github.com/palantir/go-githubapp/githubapp"
	"github.com/sourcegraph/conc/pool"
	"golang.org/x/oauth2"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/github/transport"
)

// ErrRevoked means that GitHub no longer accepts a person's token.
var ErrRevoked = errors.New("the person's token has expired or was revoked")

// pagesAtOnce keeps a person with thousands of repositories from a long wait.
const pagesAtOnce = 8

// People signs people in through the App, and asks what they may do.
type People struct {
	server *rest.Server
	oauth  oauth2.Config
}

// NewPeople returns the App's way to its users. GitHub sends them back to callback.
func NewPeople(config githubapp.Config, callback string) (*People, error) {
	server, err := rest.NewServer(config)
	if err != nil {
		return nil, err
	}
	return &People{server: server, oauth: oauth2.Config{
		ClientID: config.OAuth.ClientID, ClientSecret: config.OAuth.ClientSecret, RedirectURL: callback,
		Endpoint: oauth2.Endpoint{
			AuthURL:   server.Web.JoinPath("login/oauth/authorize").String(),
			TokenURL:  server.Web.JoinPath("login/oauth/access_token").String(),
			AuthStyle: oauth2.AuthStyleInParams,
		},
	}}, nil
}

// AuthorizeURL returns the page on which a person agrees to sign in.
func (p *People) AuthorizeURL(state, verifier string) string {
	return p.oauth.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier))
}

// SignIn exchanges the code that a person came back with. The refresh token is
// dropped: it would last for months.
func (p *People) SignIn(ctx context.Context, code, verifier string) (login, token string, err error) {
	exchange, cancel := context.WithTimeout(context.WithValue(ctx, oauth2.HTTPClient, p.server.Downloads), transport.Timeout)
	defer cancel()
	granted, err := p.oauth.Exchange(exchange, code, oauth2.VerifierOption(verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorCode != "" {
		return "", "", failure.New(failure.User, "GitHub refused the sign-in ("+refusal.ErrorCode+").",
			"Sign in again. If it keeps failing, the operator should check the App's client secret and callback URL.")
	}
	if err != nil {
		return "", "", failure.Wrap(err, failure.Transient, "GitHub did not answer the sign-in.", "Sign in again in a moment.")
	}
	login, err = rest.Call(ctx, p.server.WithToken(granted.AccessToken), "learn who signed in", func(api *gh.Client) (string, error) {
		user, _, err := api.Users.Get(ctx, "")
		return user.GetLogin(), err
	})
	return login, granted.AccessToken, err
}

// Rights says, for each of the App's repositories that a token's owner has been
// given access to, whether they can write to it.
func (p *People) Rights(ctx context.Context, token string) (map[int64]bool, error) {
	var revoked bool
	rights, err := rest.Call(ctx, p.server.WithToken(token), "list your repositories", func(api *gh.Client) (map[int64]bool, error) {
		rights, err := readRights(ctx, api)
		revoked = rest.Status(err) == http.StatusUnauthorized
		return rights, err
	})
	if revoked {
		return nil, ErrRevoked
	}
	return rights, err
}

func readRights(ctx context.Context, api *gh.Client) (map[int64]bool, error) {
	installations, err := rest.All(func(page gh.ListOptions) ([]*gh.Installation, *gh.Response, error) {
		return api.Apps.ListUserInstallations(ctx, &page)
	})
	if err != nil {
		return nil, err
	}
	rights := map[int64]bool{}
	for _, installation := range installations {
		if installation.SuspendedAt != nil {
			continue
		}
		repos, err := reposOfPerson(ctx, api, installation.GetID())
		if err != nil {
			return nil, err
		}
		for _, repo := range repos {
			rights[repo.GetID()] = repo.GetPermissions()["push"]
		}
	}
	return rights, nil
}

func reposOfPerson(ctx context.Context, api *gh.Client, installation int64) ([]*gh.Repository, error) {
	first, resp, err := api.Apps.ListUserRepos(ctx, installation, &gh.ListOptions{PerPage: rest.PageSize})
	if err != nil {
		return nil, err
	}
	others := pool.NewWithResults[[]*gh.Repository]().WithContext(ctx).WithCancelOnError().WithFirstError().WithMaxGoroutines(pagesAtOnce)
	for page := 2; page <= resp.LastPage; page++ {
		others.Go(func(ctx context.Context) ([]*gh.Repository, error) {
			list, _, err := api.Apps.ListUserRepos(ctx, installation, &gh.ListOptions{PerPage: rest.PageSize, Page: page})
			if err != nil {
				return nil, err
			}
			return list.Repositories, nil
		})
	}
	pages, err := others.Wait()
	return slices.Concat(append(pages, first.Repositories)...), err
}
