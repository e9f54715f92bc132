package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Locate finds the repository that an https, ssh or scp-style remote names.
// For a remote that is not on this GitHub, ok is false and no request is made.
func (c *Client) Locate(ctx context.Context, gitURL string) (repo task.Repo, ok bool, err error) {
	owner, name, ok := c.server.Repository(gitURL)
	if !ok {
		return task.Repo{}, false, nil
	}
	action := "find " + owner + "/" + name
	if c.isApp() {
		repo.Installation, err = rest.Call(ctx, c.self, action, func(api *gh.Client) (int64, error) {
			installation, _, err := api.Apps.FindRepositoryInstallation(ctx, owner, name)
			if rest.Status(err) == http.StatusNotFound {
				return 0, failure.Wrap(rest.ErrNotFound, failure.Credentials,
					fmt.Sprintf("The App is not installed on %s/%s, or there is no such repository.", owner, name),
					"Check the name, and install the App on the repository.")
			}
			return installation.GetID(), err
		})
		if err != nil {
			return task.Repo{}, true, err
		}
	}
	repo, err = rest.Call(ctx, c.session(repo.Installation), action, func(api *gh.Client) (task.Repo, error) {
		found, _, err := api.Repositories.Get(ctx, owner, name)
		return installed(repo.Installation, found).Repo, err
	})
	return repo, true, err
}

// Named finds a repository that the App or the token has access to.
func (c *Client) Named(ctx context.Context, fullName string) (task.Repo, error) {
	repo, _, err := c.Locate(ctx, c.server.Web.JoinPath(fullName).String())
	return repo, err
}

// Names returns the "owner/name" that a remote in the repository's .gitmodules
// stands for, if that is on this GitHub. It makes no request.
func (r *Repo) Names(remote string) (fullName string, ok bool) {
	if strings.HasPrefix(remote, "./") || strings.HasPrefix(remote, "../") {
		remote, _ = url.JoinPath(r.CloneURL(), remote) // the base is a valid address
	}
	if address, retired := strings.CutPrefix(remote, "git://"); retired { // still common in older repositories
		remote = "ssh://" + address
	}
	owner, name, ok := r.client.server.Repository(remote)
	return owner + "/" + name, ok
}

// Public returns another repository, if there is a public one of that name. The
// App need not be installed on it: this repository's token reads it.
func (r *Repo) Public(ctx context.Context, fullName string) (repo task.Repo, ok bool, err error) {
	owner, name, _ := strings.Cut(fullName, "/")
	found, err := rest.Call(ctx, r.session, "find "+fullName, func(api *gh.Client) (*gh.Repository, error) {
		found, _, err := api.Repositories.Get(ctx, owner, name)
		return found, rest.Allow(err, http.StatusNotFound)
	})
	if found == nil || found.GetPrivate() {
		return task.Repo{}, false, err
	}
	return task.Repo{ID: found.GetID(), Owner: found.GetOwner().GetLogin(), Name: found.GetName()}, true, nil
}

// Writable returns the repositories that a token's owner can push to, most
// recently pushed first. It stops after a thousand. An App has no such list.
func (c *Client) Writable(ctx context.Context) ([]task.Repo, error) {
	const pages = 10
	var repos []*gh.Repository
	for page := 1; page != 0 && page <= pages; {
		err := c.self.Do(ctx, "list your repositories", func(api *gh.Client) error {
			more, resp, err := api.Repositories.ListByAuthenticatedUser(ctx, &gh.RepositoryListByAuthenticatedUserOptions{
				Sort: "pushed", ListOptions: gh.ListOptions{Page: page, PerPage: rest.PageSize},
			})
			if err == nil {
				repos, page = append(repos, more...), resp.NextPage
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	repos = slices.DeleteFunc(repos, func(r *gh.Repository) bool { return r.GetArchived() || !r.GetPermissions()["push"] })
	return each(repos, func(r *gh.Repository) task.Repo { return installed(0, r).Repo }), nil
}
