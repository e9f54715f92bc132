package bench_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/xid"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

const (
	storedTasks = 100_000
	storedRepos = 200
	// proxied is the dashboard's URL. No request goes there.
	proxied = "http://dashboard.test"
)

// BenchmarkDashboard times whole pages, over HTTP, with many tasks stored. The
// filters that match nothing are the slowest, since they cannot stop early.
func BenchmarkDashboard(b *testing.B) {
	r := newRig(b, stage.Options{
		Config: "dashboard: {url: '" + proxied + "'}\n",
		Env:    []string{"GITHUB_OAUTH_CLIENT_ID=" + fakegithub.ClientID, "GITHUB_OAUTH_CLIENT_SECRET=" + fakegithub.ClientSecret},
	})
	r.Kill()
	repos := make([]*fakegithub.Repo, storedRepos)
	for n := range repos {
		repos[n], _ = r.repo(fakegithub.RepoOptions{Name: fmt.Sprint("repo-", n), Empty: true})
	}
	r.must(r.Start(b.Context())) // to list the repositories
	admin := r.browser(nil)
	r.must(stage.Until(b.Context(), func() (bool, error) {
		return strings.Contains(r.page(admin, "/repositories?name=repo-0"), "acme/repo-0"), nil
	}))
	r.Kill()
	long := r.storeTasks(repos, storedTasks, 5000)
	r.must(r.Start(b.Context()))

	if page := r.page(admin, "/?status=done&repository=acme/repo-0"); !strings.Contains(page, "Next page") {
		b.Fatalf("the stored tasks are not listed:\n%s", page)
	}

	quiet := repos[storedRepos-1]
	for _, viewer := range []struct {
		name   string
		client *http.Client
	}{
		{"the admin", admin},
		{"someone who can read every repository", r.browser(r.GitHub.User("maintainer"))},
		{"someone who can read only the quietest", r.browser(quiet.Collaborator("reader", fakegithub.Read))},
	} {
		fmt.Printf("  With %d tasks in %d repositories, for %s:\n", storedTasks, storedRepos, viewer.name)
		for _, page := range []struct{ name, path string }{
			{"the task list", "/"},
			{"a page far down", fmt.Sprintf("/?after=%d-0", time.Now().Add(-20*24*time.Hour).UnixMilli())},
			{"the busiest repository", "/?repository=acme/repo-0"},
			{"failed", "/?status=failed"},
			{"active", "/?status=active"},
			{"a requester", "/?requester=member-1"},
			{"a kind that none has", "/?kind=plan"},
			{"done, and a kind that none has", "/?status=done&kind=plan"},
			{"every filter, matching none", "/?repository=acme/repo-0&requester=member-1&status=done&kind=plan"},
			{"a task with 5,000 events", "/tasks/" + long},
			{"100 tasks from the API", "/api/tasks"},
		} {
			var took samples
			for range *rounds {
				start := time.Now()
				r.page(viewer.client, page.path)
				took = append(took, time.Since(start))
			}
			show("  "+page.name, took)
		}
	}
}

// storeTasks fills the stopped server's database with four weeks of ended tasks,
// most of them in the first few repositories. The last repository has only the
// oldest task, which has all the events and whose ID is returned.
func (r *rig) storeTasks(repos []*fakegithub.Repo, tasks, events int) (long string) {
	ctx, random := r.b.Context(), rand.New(rand.NewPCG(*seed, 0))
	db, err := database.Open(ctx, "", r.DataDir)
	r.must(err)
	defer db.Close()
	const span = 28 * 24 * time.Hour
	start, prose := time.Now().Add(-span), strings.Repeat("Some words on the change. ", 40)

	r.must(store.New(db).Write(ctx, func(tx store.Tx) error {
		for n := range tasks {
			at, repo := start.Add(span/time.Duration(tasks)*time.Duration(n)), repos[random.IntN(1+random.IntN(len(repos)-1))]
			if n == 0 {
				repo = repos[len(repos)-1]
			}
			t := task.New(xid.NewWithTime(at).String(), task.Request{
				Kind: task.Change, Subject: task.Subject{Number: n + 1, Title: fmt.Sprint("Task ", n), Body: prose},
				Order:   task.Order{Text: "fix this", Requester: fmt.Sprint("member-", random.IntN(50))},
				Targets: []task.Location{{GitHub: task.Repo{ID: repo.ID, Installation: r.GitHub.InstallationID, Owner: "acme", Name: repo.Name}}},
			}, at)
			t.Heard = len(t.Orders) // or it could not end
			for _, step := range []task.Step{task.StepPrepare, task.StepAgent, task.StepSave, task.StepPublish, task.StepChecks} {
				t = t.After(task.Go(step), at)
			}
			if t = t.After(task.Finish(task.Published, ""), at); n%10 == 0 {
				t.Status = task.Failed
			}
			if t.Reply = prose; n == 0 {
				long = t.ID
			}
			if err := tx.Save(ctx, t); err != nil {
				return err
			}
		}
		output := store.Event{Kind: store.Output, Text: strings.Repeat("ok  <a line of output>\n", 200)}
		return tx.AddEvents(ctx, long, slices.Repeat([]store.Event{output}, events))
	}))
	return long
}

// browser returns a client with a session: a person's or, for nil, the admin's.
func (r *rig) browser(user *fakegithub.User) *http.Client {
	jar, err := cookiejar.New(nil)
	r.must(err)
	client := &http.Client{Jar: jar, Timeout: stage.Patience, CheckRedirect: func(next *http.Request, _ []*http.Request) error {
		if "http://"+next.URL.Host == proxied {
			next.URL.Host, next.Host = strings.TrimPrefix(r.URL(), "http://"), ""
		}
		return nil
	}}
	if user == nil {
		r.page(client, "/?token="+r.AdminToken)
		return client
	}
	r.GitHub.SetCallbackURLs(proxied + auth.CallbackPath)
	r.GitHub.Visit(user)
	r.page(client, "/login/github")
	return client
}

func (r *rig) page(client *http.Client, path string) string {
	r.b.Helper()
	response, err := client.Get(r.URL() + path)
	r.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	r.must(err)
	if response.StatusCode != http.StatusOK {
		r.b.Fatalf("GET %s: %s: %s", path, response.Status, text)
	}
	return string(text)
}
