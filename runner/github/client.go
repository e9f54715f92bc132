// Package github makes every call to GitHub.
//
// A [Client] holds the App's credentials and gives out a [Repo] for each
// repository. Each method is one operation of package rest, which retries it and
// classifies its failure. One that creates something first looks for it, so
// neither a retry nor a restart makes a second copy.
package github

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v66/github"
	lru "github.com/hashicorp/golang-lru"
	"github.com/palantir/go-githubapp/githubapp"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/fan"
	"github.com/moltenhub-app/moltenhub/runner/github/lag"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/github/transport"
	"github.com/moltenhub-app/moltenhub/runner/lfs"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Client speaks to one GitHub, as an App or with a token. It is safe for
// concurrent use.
type Client struct {
	server *rest.Server

	appID int64 // 0 with a token
	key   []byte
	token string
	self  *rest.Session // the App itself, or the token's owner

	identity   atomic.Pointer[Identity]
	examined   *lru.Cache // by job: whether it lost its runner
	readTokens sync.Map   // of gitToken, by reach

	mu       sync.Mutex
	sessions map[int64]*rest.Session // by installation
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
	creator := githubapp.NewClientCreator(c.server.REST.String(), c.server.GraphQL.String(), c.appID, c.key,
		githubapp.WithClientUserAgent(rest.UserAgent),
		githubapp.WithClientTimeout(transport.Timeout),
		githubapp.WithTransport(c.server.Transport),
	)
	api, err := creator.NewAppClient()
	if err != nil {
		return nil, failure.Wrap(err, failure.Credentials, "github.app.private_key is not an RSA private key in PEM form.", next)
	}
	c.self = &rest.Session{Connect: func() (*gh.Client, error) { return api, nil }}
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
	c.self = c.server.WithToken(c.token)
	return c, nil
}

func newClient(config githubapp.Config) (*Client, error) {
	server, err := rest.NewServer(config)
	if err != nil {
		return nil, err
	}
	examined, err := lru.New(maxExamined)
	return &Client{server: server, examined: examined, sessions: map[int64]*rest.Session{}}, err
}

func (c *Client) isApp() bool { return c.appID != 0 }

// connect returns an installation's client, which mints and renews its token.
func (c *Client) connect(installation int64) (*gh.Client, error) {
	auth, err := ghinstallation.New(c.server.Transport, c.appID, installation, c.key)
	if err != nil {
		return nil, err
	}
	auth.BaseURL = c.server.REST.String()
	// Without options the request's body is null, which GitHub's description of it does not allow.
	auth.InstallationTokenOptions = &gh.InstallationTokenOptions{}
	return c.server.Client(auth), nil
}

func (c *Client) session(installation int64) *rest.Session {
	if !c.isApp() {
		return c.self
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sessions[installation] == nil {
		c.sessions[installation] = &rest.Session{
			Connect: func() (*gh.Client, error) { return c.connect(installation) },
			Refused: c.readTokens.Clear, // whatever ended that token has probably ended these
		}
	}
	return c.sessions[installation]
}

// Repo is the way to one repository. It is cheap to make.
type Repo struct {
	session *rest.Session
	client  *Client
	repo    task.Repo
}

// Repo returns the way to a repository, through its installation.
func (c *Client) Repo(repo task.Repo) *Repo {
	return &Repo{session: c.session(repo.Installation), client: c, repo: repo}
}

// WebURL returns the address of the repository's page.
func (r *Repo) WebURL() string {
	return r.client.server.Web.JoinPath(r.repo.Owner, r.repo.Name).String()
}

// CloneURL returns the repository's git remote. It holds no credentials.
func (r *Repo) CloneURL() string { return r.WebURL() + ".git" }

// path returns the path of one of the repository's REST resources.
func (r *Repo) path(format string, args ...any) string {
	return "repos/" + r.repo.FullName() + "/" + fmt.Sprintf(format, args...)
}

// FileURL returns the address of a file's bytes at a commit. Unlike the raw
// host's, it also works for a reader who is signed in to a private repository.
func (r *Repo) FileURL(commit, path string) string {
	segments := each(strings.Split(path, "/"), url.PathEscape)
	return r.WebURL() + "/blob/" + commit + "/" + strings.Join(segments, "/") + "?raw=true"
}

// LFS returns the repository's LFS server, reached with the given tokens.
func (r *Repo) LFS(token func(ctx context.Context, write bool) (string, error)) lfs.Server {
	return lfs.Server{Remote: r.CloneURL(), Token: token, Transport: lag.OfGit(r.client.server.Downloads.Transport)}
}

// together makes calls side by side. The first failure ends the others.
func together(ctx context.Context, calls ...func(context.Context) error) error {
	p := fan.Out(ctx)
	for _, call := range calls {
		p.Go(call)
	}
	return p.Wait()
}
