package github

import (
	"context"
	"slices"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Writable returns the repositories that a token's owner can push to, most
// recently pushed first. It stops after a thousand. An App has no such list.
func (c *Client) Writable(ctx context.Context) ([]task.Repo, error) {
	const pages = 10
	var repos []*gh.Repository
	for page := 1; page != 0 && page <= pages; {
		err := c.self.do(ctx, "list your repositories", func(api *gh.Client) error {
			more, resp, err := api.Repositories.ListByAuthenticatedUser(ctx, &gh.RepositoryListByAuthenticatedUserOptions{
				Sort: "pushed", ListOptions: gh.ListOptions{Page: page, PerPage: pageSize},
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

// BranchNames returns the names of the first hundred branches.
func (r *Repo) BranchNames(ctx context.Context) ([]string, error) {
	return call(ctx, r.session, "list the branches", func(api *gh.Client) ([]string, error) {
		branches, _, err := api.Repositories.ListBranches(ctx, r.repo.Owner, r.repo.Name, &gh.BranchListOptions{ListOptions: gh.ListOptions{PerPage: pageSize}})
		return each(branches, (*gh.Branch).GetName), err
	})
}
