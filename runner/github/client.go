// Package github makes every call to GitHub.
//
// A [Client] holds the App's credentials and gives out a [Repo] for each
// repository. Every operation runs through one loop, which classifies its
// failure, sits out short outages and rate limits, and renews a refused token.
// The loop repeats whole operations, not requests: one that creates something
// first looks for it, so neither a retry nor a restart makes a second copy.
//
// Errors are *failure.Error, or the context's cause once that has ended. None
// holds a token or a signed URL.
package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v66/github"
	"github.com/palantir/go-githubapp/githubapp"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

const userAgent = "moltenhub"

// Client speaks to one GitHub, as an App or with a token. It is safe for
// concurrent use.
type Client struct {
	urls      endpoints
	transport http.RoundTripper // to the API, below authentication
	downloads *http.Client      // sends no credentials

	appID int64 // 0 with a token
	key   []byte
	token string
	self  *session // the App itself, or the token's owner

	identity atomic.Pointer[Identity]

	mu       sync.Mutex
	sessions map[int64]*session // by installation
}

// NewApp returns a client that acts as the App. It makes no request.
func NewApp(config githubapp.Config) (*Client, error) {
	c, err := newClient(config)
	if err != nil {
		return nil, err
	}
	const next = "Copy the App's ID and a private key from its settings page on GitHub."
	if c.appID, c.key = config.App.IntegrationID, []byte(config.App.PrivateKey); c.appID <= 0 {
		return nil, failure.New(failure.Credentials, "github.app.integration_id is not set.", next)
	}
	creator := githubapp.NewClientCreator(c.urls.rest.String(), c.urls.graphQL.String(), c.appID, c.key,
		githubapp.WithClientUserAgent(userAgent),
		githubapp.WithClientTimeout(requestTimeout),
		githubapp.WithTransport(c.transport),
	)
	c.self = &session{connect: creator.NewAppClient}
	if _, err := c.self.open(); err != nil {
		return nil, failure.Wrap(err, failure.Credentials, "github.app.private_key is not an RSA private key in PEM form.", next)
	}
	return c, nil
}

// NewWithToken returns a client that acts as the owner of a token.
func NewWithToken(config githubapp.Config, token string) (*Client, error) {
	c, err := newClient(config)
	if err != nil {
		return nil, err
	}
	if c.token = strings.TrimSpace(token); c.token == "" {
		return nil, failure.New(failure.Credentials, "The GitHub token is empty.", "Set GH_TOKEN.")
	}
	c.self = &session{connect: func() (*gh.Client, error) { return c.api(c.transport).WithAuthToken(c.token), nil }}
	return c, nil
}

func newClient(config githubapp.Config) (*Client, error) {
	urls, err := newEndpoints(config)
	if err != nil {
		return nil, err
	}
	pool := newPool()
	return &Client{
		urls:      urls,
		transport: fenced{confined{urls, newCache(pool, cacheSize)}},
		downloads: &http.Client{Transport: pool, Timeout: downloadTimeout},
		sessions:  map[int64]*session{},
	}, nil
}

func (c *Client) isApp() bool { return c.appID != 0 }

func (c *Client) api(transport http.RoundTripper) *gh.Client {
	api := gh.NewClient(&http.Client{Transport: transport, Timeout: requestTimeout})
	api.BaseURL, api.UserAgent = c.urls.rest, userAgent
	return api
}

// connect returns an installation's client, which mints and renews its token.
func (c *Client) connect(installation int64) (*gh.Client, error) {
	auth, err := ghinstallation.New(c.transport, c.appID, installation, c.key)
	if err != nil {
		return nil, err
	}
	auth.BaseURL = c.urls.rest.String()
	// Without options the request's body is null, which GitHub's description of it does not allow.
	auth.InstallationTokenOptions = &gh.InstallationTokenOptions{}
	return c.api(auth), nil
}

// Repo is the way to one repository. It is cheap to make.
type Repo struct {
	*session
	client *Client
	repo   task.Repo
}

// Repo returns the way to a repository, through its installation.
func (c *Client) Repo(repo task.Repo) *Repo {
	return &Repo{session: c.session(repo.Installation), client: c, repo: repo}
}

func (c *Client) session(installation int64) *session {
	if !c.isApp() {
		return c.self
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sessions[installation] == nil {
		c.sessions[installation] = &session{renewable: true, connect: func() (*gh.Client, error) { return c.connect(installation) }}
	}
	return c.sessions[installation]
}

// WebURL returns the address of the repository's page.
func (r *Repo) WebURL() string {
	return r.client.urls.web.JoinPath(r.repo.Owner, r.repo.Name).String()
}

// CloneURL returns the repository's git remote. It holds no credentials.
func (r *Repo) CloneURL() string { return r.WebURL() + ".git" }

// path returns the path of one of the repository's REST resources.
func (r *Repo) path(format string, args ...any) string {
	return "repos/" + r.repo.FullName() + "/" + fmt.Sprintf(format, args...)
}

// Locate finds the repository that an https, ssh or scp-style remote names.
// For a remote that is not on this GitHub, ok is false and no request is made.
func (c *Client) Locate(ctx context.Context, gitURL string) (repo task.Repo, ok bool, err error) {
	owner, name, ok := c.urls.repository(gitURL)
	if !ok {
		return task.Repo{}, false, nil
	}
	action := "find " + owner + "/" + name
	if c.isApp() {
		repo.Installation, err = call(ctx, c.self, action, func(api *gh.Client) (int64, error) {
			installation, _, err := api.Apps.FindRepositoryInstallation(ctx, owner, name)
			if status(err) == http.StatusNotFound {
				return 0, failure.Wrap(ErrNotFound, failure.Credentials,
					fmt.Sprintf("The App is not installed on %s/%s, or there is no such repository.", owner, name),
					"Check the name, and install the App on the repository.")
			}
			return installation.GetID(), err
		})
		if err != nil {
			return task.Repo{}, true, err
		}
	}
	repo, err = call(ctx, c.session(repo.Installation), action, func(api *gh.Client) (task.Repo, error) {
		found, _, err := api.Repositories.Get(ctx, owner, name)
		return task.Repo{
			ID: found.GetID(), Installation: repo.Installation, Owner: found.GetOwner().GetLogin(), Name: found.GetName(),
			DefaultBranch: found.GetDefaultBranch(), Private: found.GetPrivate(),
		}, err
	})
	return repo, true, err
}
