package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

// awaitSynced waits until the server has acted on the latest such event.
func (s *story) awaitSynced(event string) {
	s.t.Helper()
	sent := s.GitHub.Webhooks.Deliveries(event)
	s.until(event+" to be handled", func() bool {
		var delivery struct{ State string }
		return s.Get(s.t.Context(), "/api/deliveries/"+sent[len(sent)-1].GUID, &delivery) == nil && delivery.State == "done"
	})
}

// kept counts the directories in one of the data directory's.
func (s *story) kept(dir string) int {
	entries, _ := os.ReadDir(filepath.Join(s.DataDir, dir))
	return len(slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() }))
}

func TestTaskFollowsARenameAndEndsWithRemoval(t *testing.T) {
	release := make(chan struct{})
	s := begin(t, scene{settings: "setup: ['mkdir -p $XDG_CACHE_HOME && touch $XDG_CACHE_HOME/warm']\n", script: inOrder(
		append([]model.Step{model.Hold(release)}, fixes()...),
		[]model.Step{model.Hold(nil)},
	)})
	s.command("/agent fix this")
	s.until("the agent", func() bool { return len(s.turns()) == 1 })
	s.awaitComment(s.issue, "/agent stop")
	s.repo.Rename(s.maintainer, "gadgets")
	s.awaitSynced("repository.renamed")
	namesake := s.createRepo(fakegithub.RepoOptions{Name: "widgets"})
	close(release)
	contains(t, "the status", s.awaitEnd(s.issue, 1), "**Done.**")
	equal(t, "the fix", s.repo.File(s.onlyPull().Branch, "sum.sh"), fixedSum)
	equal(t, "turns", len(s.turns()), 1)
	equal(t, "branches of the repository that took the name", len(namesake.Branches()), 1)

	s.repo.OpenIssue(s.maintainer, "Another", "").Comment(s.maintainer, "/agent do more")
	s.until("the second agent", func() bool { return len(s.turns()) == 2 })
	equal(t, "mirrors", s.kept("mirrors"), 1)
	equal(t, "caches", s.kept("caches"), 1)
	s.repo.RemoveFromInstallation(s.maintainer)
	s.awaitSynced("installation_repositories.removed")
	equal(t, "the task", string(s.tasks()[0].Status), "stopped")
	for _, dir := range []string{"mirrors", "caches", "workspaces/tasks"} {
		s.until(dir+" to be deleted", func() bool { return s.kept(dir) == 0 })
	}
}

func TestMissedDeliveriesAreRecoveredAtStart(t *testing.T) {
	s := begin(t, scene{noServer: true})
	s.command("/agent fix what was asked before the first start")
	s.start()
	s.must(s.Terminate()())

	s.command("/agent help")
	s.command("/agent fix this")
	s.GitHub.AddRepos(s.maintainer, 150)
	s.await("the deliveries to fail", s.GitHub.Webhooks.Idle)
	s.start()
	contains(t, "the status", s.awaitEnd(s.issue, 2), "**Done.**")
	equal(t, "tasks", len(s.tasks()), 1)
	equal(t, "payloads fetched", s.GitHub.Traffic.Count("GET /app/hook/deliveries/*"), 2)
	admin := s.surfer()
	s.until("the list", func() bool {
		return strings.Contains(admin.visit("/setup?token="+s.AdminToken, nil).page, "152 repositories")
	})
}

func TestLargeInstallationIsOnlyListed(t *testing.T) {
	s := begin(t, scene{})
	s.GitHub.AddRepos(s.maintainer, 4998)
	s.awaitSynced("installation_repositories.added")
	contains(t, "the set-up page", s.surfer().visit("/setup?token="+s.AdminToken, nil).page, "5000 repositories")
	for _, request := range s.GitHub.Traffic.Requests("* /**") {
		if strings.HasPrefix(request.Path, "/repos/") || strings.HasPrefix(request.Path, "/acme/") {
			t.Errorf("a repository was touched: %s", request)
		}
	}
	s.GitHub.Uninstall(s.maintainer)
	s.awaitSynced("installation.deleted")
	contains(t, "the set-up page", s.surfer().visit("/setup?token="+s.AdminToken, nil).page, "Choose repositories")
	files, err := os.ReadDir(filepath.Join(s.DataDir, "mirrors"))
	s.must(err)
	equal(t, "files among the mirrors", len(files), 0)
}
