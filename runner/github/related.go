package github

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/lfs"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Names returns the "owner/name" that a remote in the repository's .gitmodules
// stands for, if that is on this GitHub. It makes no request.
func (r *Repo) Names(remote string) (fullName string, ok bool) {
	if strings.HasPrefix(remote, "./") || strings.HasPrefix(remote, "../") {
		remote, _ = url.JoinPath(r.CloneURL(), remote) // the base is a valid address
	}
	if rest, retired := strings.CutPrefix(remote, "git://"); retired { // still common in older repositories
		remote = "ssh://" + rest
	}
	owner, name, ok := r.client.urls.repository(remote)
	return owner + "/" + name, ok
}

// Public returns another repository, if there is a public one of that name. The
// App need not be installed on it: this repository's token reads it.
func (r *Repo) Public(ctx context.Context, fullName string) (repo task.Repo, ok bool, err error) {
	owner, name, _ := strings.Cut(fullName, "/")
	found, err := call(ctx, r.session, "find "+fullName, func(api *gh.Client) (*gh.Repository, error) {
		found, _, err := api.Repositories.Get(ctx, owner, name)
		return found, allow(err, http.StatusNotFound)
	})
	if found == nil || found.GetPrivate() {
		return task.Repo{}, false, err
	}
	return task.Repo{ID: found.GetID(), Owner: found.GetOwner().GetLogin(), Name: found.GetName()}, true, nil
}

// LFS returns the repository's LFS server, reached with the given tokens.
func (r *Repo) LFS(token func(ctx context.Context, write bool) (string, error)) lfs.Server {
	return lfs.Server{Remote: r.CloneURL(), Token: token, Transport: r.client.downloads.Transport}
}

// FileURL returns the address of a file's bytes at a commit. Unlike the raw
// host's, it also works for a reader who is signed in to a private repository.
func (r *Repo) FileURL(commit, path string) string {
	segments := each(strings.Split(path, "/"), url.PathEscape)
	return r.WebURL() + "/blob/" + commit + "/" + strings.Join(segments, "/") + "?raw=true"
}

// Named finds a repository that the App or the token has access to.
func (c *Client) Named(ctx context.Context, fullName string) (task.Repo, error) {
	repo, _, err := c.Locate(ctx, c.urls.web.JoinPath(fullName).String())
	return repo, err
}
