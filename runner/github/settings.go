package github

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	gh "github.com/google/go-github/v66/github"
	"github.com/palantir/go-githubapp/appconfig"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/settings"
)

// sharedRepo is the repository in which an owner keeps settings for the others.
const sharedRepo = ".github"

// SettingsFiles reads the owner's settings file and the repository's, each from
// its default branch. The owner's may also lie at the top of its repository.
func (r *Repo) SettingsFiles(ctx context.Context) (org, repo settings.File, err error) {
	err = together(ctx,
		func(ctx context.Context) (err error) {
			org, err = r.settingsFile(ctx, sharedRepo, settings.Path, path.Base(settings.Path))
			return err
		},
		func(ctx context.Context) (err error) {
			repo, err = r.settingsFile(ctx, r.repo.Name, settings.Path)
			return err
		},
	)
	return org, repo, err
}

func (r *Repo) settingsFile(ctx context.Context, repo string, paths ...string) (settings.File, error) {
	loader := appconfig.NewLoader(paths, appconfig.WithRemoteRefParser(nil), appconfig.WithOwnerDefault("", nil))
	return rest.Call(ctx, r.session, "read the settings in "+r.repo.Owner+"/"+repo, func(api *gh.Client) (settings.File, error) {
		config, err := loader.LoadConfig(ctx, api, r.repo.Owner, repo, "")
		file := settings.File{Name: cmp.Or(config.Path, settings.Path), Data: config.Content}
		if repo != r.repo.Name {
			file.Name = path.Join(r.repo.Owner, repo, file.Name)
		}
		// GitHub sends a file of over 1 MB without its content, and go-github has no error type for that.
		if err != nil && strings.Contains(err.Error(), "unsupported content encoding") {
			err = failure.Wrap(err, failure.User, fmt.Sprintf("%s is larger than 1 MB.", file.Name), "Shorten it.")
		}
		return file, err
	})
}
