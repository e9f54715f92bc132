package github

import (
	"context"
	"net/http"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Installation is the App's access to one account.
type Installation struct {
	ID        int64
	Account   string
	Suspended bool
}

// Installed is a repository within an installation.
type Installed struct {
	task.Repo
	Archived bool
}

// Installations returns all of the App's installations.
func (c *Client) Installations(ctx context.Context) ([]Installation, error) {
	return rest.Call(ctx, c.self, "list the App's installations", func(api *gh.Client) ([]Installation, error) {
		found, err := rest.All(func(page gh.ListOptions) ([]*gh.Installation, *gh.Response, error) {
			return api.Apps.ListInstallations(ctx, &page)
		})
		return each(found, func(i *gh.Installation) Installation {
			return Installation{i.GetID(), i.GetAccount().GetLogin(), i.SuspendedAt != nil}
		}), err
	})
}

// Repositories returns all of an installation's repositories. A list that
// changes between two pages may skip an entry, so it is a transient failure.
func (c *Client) Repositories(ctx context.Context, installation int64) ([]Installed, error) {
	var repos []Installed
	seen, total := map[int64]bool{}, 0
	for page := 1; page != 0; {
		// Each page is retried by itself: all of them would outlast one operation's time.
		err := c.session(installation).Do(ctx, "list the installed repositories", func(api *gh.Client) error {
			list, resp, err := api.Apps.ListRepos(ctx, &gh.ListOptions{Page: page, PerPage: rest.PageSize})
			if err != nil {
				return err
			}
			for _, repo := range list.Repositories {
				repos, seen[repo.GetID()] = append(repos, installed(installation, repo)), true
			}
			total, page = max(total, list.GetTotalCount()), resp.NextPage
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if len(seen) < total {
		return nil, failure.New(failure.Transient, "The installed repositories changed while they were being listed.", rest.TryLater)
	}
	return repos, nil
}

// Current returns the repository as it is now. ok is false if its name leads
// nowhere, to another repository or to another owner.
func (r *Repo) Current(ctx context.Context) (now Installed, ok bool, err error) {
	now, err = rest.Call(ctx, r.session, "read "+r.repo.FullName(), func(api *gh.Client) (Installed, error) {
		found, _, err := api.Repositories.Get(ctx, r.repo.Owner, r.repo.Name)
		return installed(r.repo.Installation, found), rest.Allow(err, http.StatusNotFound)
	})
	return now, err == nil && now.ID == r.repo.ID && now.Owner == r.repo.Owner, err
}

func installed(installation int64, repo *gh.Repository) Installed {
	return Installed{Archived: repo.GetArchived(), Repo: task.Repo{
		ID: repo.GetID(), Installation: installation, Owner: repo.GetOwner().GetLogin(), Name: repo.GetName(),
		DefaultBranch: repo.GetDefaultBranch(), Private: repo.GetPrivate(),
	}}
}
