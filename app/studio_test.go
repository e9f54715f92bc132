package app

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sourcegraph/conc/iter"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

func (s *server) taskFile(repo *fakegithub.Repo, more string) string {
	return fmt.Sprintf(`{"repo": "%s/%s", "prompt": "Fix it."%s}`, s.github.WebURL, repo.FullName, more)
}

func TestWhatCountsAsADuplicate(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		s := newSite(t, db)
		repo := s.install("widgets", nil)
		post := func(query, more string) *answer {
			return s.admin().send(http.MethodPost, "/api/local-prompt"+query, s.taskFile(repo, more))
		}
		statuses := iter.Mapper[int, int]{MaxGoroutines: 8}.Map(make([]int, 8), func(*int) int { return post("", "").StatusCode })
		if got := fmt.Sprint(statuses); strings.Count(got, "202") != 1 || strings.Count(got, "409") != 7 {
			t.Fatalf("eight posts at once gave %s, want one to be accepted", got)
		}
		endAll := func(status task.Status, ago time.Duration) {
			s.exec(`UPDATE tasks SET status = $1, updated_at = $2`, string(status), time.Now().Add(-ago).UnixMilli())
		}

		endAll(task.Waiting, 3*time.Hour)
		post("", "").want(http.StatusConflict, `"duplicate":true`)
		endAll(task.Done, time.Hour)
		post("", "").want(http.StatusConflict)
		post("?force=1", "").want(http.StatusAccepted)
		post("", `, "targetSubdir": "docs"`).want(http.StatusAccepted)
		for _, status := range []task.Status{task.Failed, task.Stopped} {
			endAll(status, 0)
			post("", "").want(http.StatusAccepted)
		}
		endAll(task.Done, 3*time.Hour)
		post("", `, "libraryTaskName": "readme-upkeep"`).want(http.StatusAccepted)
		post("", "").want(http.StatusAccepted)
		s.admin().get("/api/library").want(http.StatusOK, `"tasks":[{"name":"readme-upkeep"`)
	})
}

func TestStudioFollowsRightsAsTheyAreNow(t *testing.T) {
	t.Parallel()
	s := newSite(t, databases.Open(t, ""))
	own, read, unserved := s.install("widgets", nil), s.install("manual", nil), s.install("unserved", nil)
	read.Collaborator("writer", fakegithub.Read)
	unserved.Collaborator("writer", fakegithub.Write)
	s.exec(`DELETE FROM repositories WHERE id = $1`, unserved.ID)
	writer, reader := s.person(own.Collaborator("writer", fakegithub.Write)), s.person(own.Collaborator("reader", fakegithub.Read))
	post := func(repo *fakegithub.Repo, more string) *answer {
		return writer.send(http.MethodPost, "/api/local-prompt", s.taskFile(repo, more))
	}

	writer.get("/").want(http.StatusOK, `id="studio"`)
	reader.get("/").want(http.StatusOK).lacks("studio")
	post(unserved, "").want(http.StatusForbidden)
	post(own, `, "branch": "topic", "reviewers": ["@reader"]`).want(http.StatusAccepted)
	writer.get("/api/github/repos").want(http.StatusOK, `"full_name":"acme/widgets"`, `"branch":"topic","reviewers":["reader"]`).lacks("manual")
	s.admin().get("/api/github/repos?name=MAN").want(http.StatusOK, "acme/manual", `"recent":[]`).lacks("widgets")

	own.Collaborator("writer", fakegithub.Read)
	post(own, "").want(http.StatusForbidden, "write access")
	s.exec(`UPDATE sessions SET checked_at = checked_at - $1`, recheckRights.Milliseconds())
	writer.get("/api/github/repos").want(http.StatusOK).lacks("widgets")
}

func TestRecentChoicesAreFewAndHoldNoPassword(t *testing.T) {
	t.Parallel()
	s := newSite(t, databases.Open(t, ""))
	remote := strings.Replace(s.url, "://", "://user:hunter2@", 1) + "/widgets.git" // no worker runs, so nothing is fetched
	for _, repo := range append(strings.Fields("r1 r2 r3 r4 r5 r6 r7"), remote) {
		s.exec(`UPDATE recent_choices SET at = at - 1000`)
		s.admin().send(http.MethodPost, "/api/local-prompt", fmt.Sprintf(`{"repo": %q, "prompt": "Fix it."}`, repo)).want(http.StatusAccepted)
	}
	s.admin().get("/api/github/repos").want(http.StatusOK, `"recent":[{"repository":"r7"}`, "r2").lacks("r1", "hunter2")
}

func TestWithoutAnAppThePickerOffersTheTokensRepositories(t *testing.T) {
	t.Parallel()
	s := newSite(t, databases.Open(t, ""))
	own := s.install("widgets", nil)
	s.install("manual", nil).Collaborator("owner", fakegithub.Read)

	p := &parts{config: s.config, Options: s.Options}
	p.config.GitHub.App.IntegrationID, p.config.GitHub.App.PrivateKey = 0, ""
	p.config.GitHubToken = s.github.PersonalToken(own.Collaborator("owner", fakegithub.Write))
	var err error
	p.GitHub, err = newGitHub(p.config)
	s.must(err)
	gate, err := p.gate()
	s.must(err)
	server := httptest.NewServer(gate.Handler(p.studio().Routes()...))
	defer server.Close()

	repos := server.URL + "/api/github/repos"
	s.admin().get(repos+"?name=other").want(http.StatusOK, `"repos":[]`)
	s.admin().get(repos+"?name=ACME").want(http.StatusOK, "acme/widgets").lacks("manual")
	s.admin().get(fmt.Sprintf("%s/%d/branches", repos, own.ID)).want(http.StatusOK, `["main"]`)
}
