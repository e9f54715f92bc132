package api

import (
	"net/http"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/runner/fleet"
	"github.com/moltenhub-app/moltenhub/runner/settings"
)

// Installed is a repository that the App is installed on.
type Installed struct {
	ID            int64  `json:"id"`
	Name          string `json:"name"`
	DefaultBranch string `json:"default_branch"`
	Private       bool   `json:"private"`
	Archived      bool   `json:"archived"`
	Suspended     bool   `json:"suspended"`
	// Settings are left out of lists.
	Settings *settings.Settings `json:"settings,omitempty"`
}

func describeRepo(r fleet.Repo) Installed {
	return Installed{ID: r.ID, Name: r.FullName(), DefaultBranch: r.DefaultBranch, Private: r.Private, Archived: r.Archived, Suspended: r.Suspended}
}

func (a boardAPI) repos(w http.ResponseWriter, r *http.Request) error {
	page, err := a.board.Repos(r.Context(), r.URL.Query())
	if err != nil {
		return err
	}
	list := make([]Installed, len(page.Items))
	for i, repo := range page.Items {
		list[i] = describeRepo(repo)
	}
	return auth.Respond(w, http.StatusOK, struct {
		Repositories []Installed `json:"repositories"`
		Next         string      `json:"next,omitempty"`
	}{list, page.Next})
}

func (a boardAPI) repo(w http.ResponseWriter, r *http.Request) error {
	repo, err := a.board.Repo(r.Context(), r.PathValue("repo"))
	if err != nil {
		return err
	}
	effective, err := repo.Settings(r.Context())
	if err != nil {
		return err
	}
	described := describeRepo(repo.Repo)
	described.Settings = &effective
	return auth.Respond(w, http.StatusOK, described)
}
