package web

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/moltenhub-app/moltenhub/app/web/ui"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/fleet"
)

func repoPath(repo fleet.Repo) string { return "/repositories/" + strconv.FormatInt(repo.ID, 10) }

func (d *Dashboard) repos(w http.ResponseWriter, r *http.Request) error {
	page, err := d.Board.Repos(r.Context(), r.URL.Query())
	if err != nil {
		return err
	}
	return ui.Render(w, r, http.StatusOK, reposPage(r.URL.Query(), page))
}

func (d *Dashboard) repo(w http.ResponseWriter, r *http.Request) error {
	repo, err := d.Board.Repo(r.Context(), r.PathValue("repo"))
	if err != nil {
		return err
	}
	effective, err := repo.Settings(r.Context())
	if err != nil { // a mistake in a settings file is just what someone comes here to find
		return ui.Render(w, r, http.StatusOK, d.repoPage(repo.Repo, "", failure.Of(err)))
	}
	var tree yaml.Node
	if err := tree.Encode(effective); err != nil {
		return err
	}
	if effective.Setup == nil { // which an empty list does not mean
		key := slices.IndexFunc(tree.Content, func(n *yaml.Node) bool { return n.Value == "setup" })
		tree.Content[key+1] = &yaml.Node{Kind: yaml.ScalarNode, Value: "null", LineComment: "worked out from the lock files"}
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(&tree); err != nil {
		return err
	}
	return ui.Render(w, r, http.StatusOK, d.repoPage(repo.Repo, text.String(), nil))
}
