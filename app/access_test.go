package app

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/handlers/inbox"
	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

// holdings are a repository and one of each thing that a route can name in it.
type holdings struct {
	repo *fakegithub.Repo
	task *task.Task
	guid string
}

// furnish makes a repository whose every text holds words. It has a delivery
// that is stored and one that is only noted.
func (s *server) furnish(name, words string) holdings {
	s.t.Helper()
	settings, _ := json.Marshal(map[string]any{"verify": []string{words}, "env": map[string]string{"MODE": "env-value"}})
	h := holdings{repo: s.install(name, fakegithub.Files{".github/moltenhub.yml": string(settings)})}
	h.task = s.addTask(words, h.repo)
	author := h.repo.Collaborator("maintainer", fakegithub.Write)
	issue := h.repo.OpenIssue(author, words, words)
	issue.Comment(author, "A remark.")
	issue.Comment(author, "/agent fix this")
	s.must(stage.Until(s.t.Context(), func() (bool, error) {
		var list struct{ Deliveries []inbox.Delivery }
		err := json.Unmarshal([]byte(s.admin().get("/api/deliveries?state=pending&repository="+h.repo.FullName).text), &list)
		for _, d := range list.Deliveries {
			h.guid = d.GUID
		}
		return h.guid != "", err
	}))
	return h
}

// request turns a route's pattern into a request for the holdings.
func (h holdings) request(t *testing.T, route auth.Route) (method, path string, names bool) {
	t.Helper()
	method, pattern, _ := strings.Cut(strings.TrimSuffix(route.Pattern, "{$}"), " ")
	path = strings.NewReplacer("{id}", h.task.ID, "{guid}", h.guid, "{repo}", fmt.Sprint(h.repo.ID), "{name}", "base.css").Replace(pattern)
	if strings.Contains(path, "{") {
		t.Fatalf("%s: teach this test what its wildcard names", route.Pattern)
	}
	return method, path, path != pattern
}

func TestOnlyTheseRoutesAreOpen(t *testing.T) {
	t.Parallel()
	s := newSite(t, databases.Open(t, ""))
	vault := s.furnish("vault", "classified")
	open := []string{
		"GET /healthz", "GET /readyz", "GET /assets/{name}",
		"GET /login", "POST /login", "POST /logout", "GET /login/github", "GET /login/github/callback",
	}
	wrongToken, madeUpCookie, browser := s.stranger(), s.stranger(), s.stranger()
	wrongToken.header.Set("Authorization", "Bearer "+s.config.AdminToken+"x")
	madeUpCookie.header.Set("Cookie", "moltenhub_session="+s.config.AdminToken)
	browser.header.Set("Accept", "text/html")

	for _, route := range s.table {
		method, path, _ := vault.request(t, route)
		for _, v := range []*visitor{s.stranger(), wrongToken, madeUpCookie, browser} {
			a := v.send(method, path, "").lacks("vault", "classified")
			if policy := a.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
				t.Errorf("%s has the policy %q", route.Pattern, policy)
			}
			switch {
			case slices.Contains(open, route.Pattern):
			case v == browser && method == http.MethodGet && !strings.HasPrefix(path, "/api/"):
				a.leadsTo("/login?next=" + strings.ReplaceAll(path, "/", "%2F"))
			default:
				a.want(http.StatusUnauthorized)
			}
		}
	}
	s.stranger().get("/no/such/page").want(http.StatusUnauthorized)
	s.admin().get("/no/such/page").want(http.StatusNotFound)
	if got := s.status(vault.task); got != task.Running {
		t.Errorf("the task is %s", got)
	}
}

func TestNoRouteLeaksAcrossRepositories(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		s := newSite(t, db)
		own, vault := s.furnish("widgets", "ordinary"), s.furnish("vault", "classified")
		both := vault
		both.task = s.newTask("classified", own.repo, vault.repo)
		s.save(both.task)
		secrets := []string{"vault", "classified", vault.task.ID, both.task.ID, vault.guid, fmt.Sprint(vault.repo.ID), "env-value"}
		admin, writer, outsider := s.admin(), s.person(own.repo.Collaborator("writer", fakegithub.Write)), s.person(s.github.User("outsider"))
		missing := writer.get("/api/tasks/" + s.newTask("", own.repo).ID).want(http.StatusNotFound).text

		for _, route := range s.table {
			method, path, names := vault.request(t, route)
			_, ownPath, _ := own.request(t, route)
			_, pathOfBoth, _ := both.request(t, route)
			switch {
			case route.For == auth.Anyone:
			case route.For == auth.AdminOnly:
				writer.send(method, path, "").want(http.StatusForbidden)
			case path == "/api/library" || path == "/api/speech/status": // nothing in them belongs to a repository
				outsider.get(path).want(http.StatusOK).lacks(secrets...).lacks("widgets")
			case path == "/api/speech/transcribe":
				outsider.send(method, path, "").want(http.StatusForbidden)
			case path == "/api/local-prompt" || path == "/api/library/run":
				ask := func(name string) string {
					body := fmt.Sprintf(`{"repo": "%s/acme/%s", "review": {"prNumber": 9}}`, s.github.WebURL, name)
					return writer.send(method, path, body).want(http.StatusForbidden).lacks(secrets...).text
				}
				if ask("vault") != ask("other") {
					t.Errorf("%s tells a hidden repository from one that does not exist", path)
				}
			case names:
				writer.send(method, path, "").want(http.StatusNotFound, missing).lacks(secrets...)
				writer.send(method, pathOfBoth, "").want(http.StatusNotFound, missing).lacks(secrets...)
				if method == http.MethodGet {
					writer.get(ownPath).want(http.StatusOK).lacks(secrets...)
					admin.get(path).want(http.StatusOK)
				}
			case method == http.MethodGet:
				// A list must show something, or its silence proves nothing.
				admin.get(path).want(http.StatusOK, "vault", "widgets")
				writer.get(path).want(http.StatusOK, "widgets").lacks(secrets...)
				outsider.get(path).want(http.StatusOK).lacks(secrets...).lacks("widgets", "ordinary")
				// A page repeats the name that it is asked for, and no more.
				asked := writer.get(path + "?repository=acme/VAULT&name=VAULT").want(http.StatusOK).lacks(secrets...)
				unknown := writer.get(path + "?repository=acme/OTHER&name=OTHER")
				if strings.ReplaceAll(asked.text, "VAULT", "OTHER") != unknown.text {
					t.Errorf("%s tells a hidden repository from one that does not exist", path)
				}
			default:
				t.Errorf("%s: teach this test what it may change", route.Pattern)
			}
		}
		writer.get("/usage").want(http.StatusOK, "<b>1,234</b>", "1 open")
		admin.get("/usage").want(http.StatusOK, "<b>2,468</b>", "2 open")
		if a, b := s.status(vault.task), s.status(both.task); a != task.Running || b != task.Running {
			t.Errorf("the hidden tasks are %s and %s", a, b)
		}
	})
}

func TestOnlyWritersActAndOnlyFromThisSite(t *testing.T) {
	t.Parallel()
	s := newSite(t, databases.Open(t, ""))
	h := s.furnish("widgets", "ordinary")
	reader, writer := s.person(h.repo.Collaborator("reader", fakegithub.Triage)), s.person(h.repo.Collaborator("writer", fakegithub.Write))
	page := "/tasks/" + h.task.ID

	for _, route := range s.table {
		method, path, _ := h.request(t, route)
		if method == http.MethodGet {
			continue
		}
		if route.For != auth.Anyone {
			reader.send(method, path, "").want(http.StatusForbidden)
		}
		for name, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": "https://elsewhere.example"} {
			writer.header.Set(name, value)
			writer.send(method, path, "").want(http.StatusForbidden, "another site")
			writer.header.Del(name)
		}
	}
	reader.get(page).want(http.StatusOK, "Working").lacks("/stop")

	writer.header.Set("Origin", s.url)
	writer.get(page).want(http.StatusOK, page+"/stop")
	writer.send(http.MethodPost, "/api"+page+"/retry", "").want(http.StatusConflict, "still at work")
	writer.send(http.MethodPost, page+"/stop", "").leadsTo(page)
	writer.get(page).want(http.StatusOK, "Stopped by writer.", page+"/retry")
	writer.send(http.MethodPost, "/api"+page+"/retry", "").want(http.StatusOK, `"status":"queued"`)

	h.repo.Collaborator("writer", fakegithub.Read)
	writer.send(http.MethodPost, page+"/stop", "").want(http.StatusForbidden, "write access")
	s.admin().send(http.MethodPost, "/api"+page+"/stop", "").want(http.StatusOK, "Stopped by the admin.")
}

func TestLostAccessEndsReadingAndStreams(t *testing.T) {
	t.Parallel()
	s := newSite(t, databases.Open(t, ""))
	repo := s.install("widgets", nil)
	running, user := s.addTask("ordinary", repo), repo.Collaborator("reader", fakegithub.Read)
	reader := s.person(user)
	ofTask, ofList := reader.get("/live/tasks/"+running.ID).want(http.StatusOK, "ordinary"), reader.get("/live/tasks").want(http.StatusOK, "ordinary")
	timePasses := func() { s.exec(`UPDATE sessions SET checked_at = checked_at - $1`, recheckRights.Milliseconds()) }

	repo.Collaborator("reader", fakegithub.None)
	timePasses()
	ofList.readUntil("No tasks yet")
	s.say(running, store.Event{Kind: store.Message, Text: "too late"})
	ofTask.readToEnd().lacks("too late")
	reader.get("/tasks/" + running.ID).want(http.StatusNotFound)

	s.github.RevokeAuthorization(user)
	timePasses()
	ofList.readToEnd().lacks("too late")
	reader.get("/api/tasks").want(http.StatusUnauthorized)
}
