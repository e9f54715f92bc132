package reviewwatch_test

import (
	"context"
	"testing"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/app/reviewwatch"
	"github.com/moltenhub-app/moltenhub/app/taskfile"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/library"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

type submitted []task.Request

func (s *submitted) Submit(_ context.Context, req task.Request) (task.Receipt, error) {
	*s = append(*s, req)
	return task.Receipt{}, nil
}

func TestRefusedRepositoryIsPassedOver(t *testing.T) {
	gh, err := fakegithub.Start(fakegithub.Options{Dir: t.TempDir()})
	check.OK(t, err)
	defer gh.Close()
	for _, name := range []string{"refused", "served"} {
		repo, err := gh.CreateRepo(fakegithub.RepoOptions{Name: name})
		check.OK(t, err)
		author := repo.Collaborator("maintainer", fakegithub.Write)
		repo.OpenPull(author, fakegithub.PullOptions{Files: fakegithub.Files{"new": "new"}}).RequestReview(author, repo.Collaborator("watched", fakegithub.Write))
	}
	where := config.Default().GitHub
	where.WebURL, where.V3APIURL, where.V4APIURL = gh.WebURL, gh.APIURL, gh.GraphQLURL
	user, err := github.NewWithToken(where, gh.PersonalToken(gh.User("watched")))
	check.OK(t, err)
	tasks, err := library.Load("")
	check.OK(t, err)

	var got submitted
	check.OK(t, reviewwatch.Watcher{
		Config: reviewwatch.Default(), User: user, Resolver: taskfile.Resolver{Library: tasks, GitHub: user}, Runner: &got,
		Admit: func(_ context.Context, repo task.Repo, lookup error) error {
			if repo.Name == "refused" {
				return failure.New(failure.User, "It is not served.", "")
			}
			return lookup
		},
	}.Pass(t.Context()))
	if len(got) != 1 || got[0].Targets[0].GitHub.Name != "served" {
		t.Errorf("got %+v, want one review, in the served repository", got)
	}
}
