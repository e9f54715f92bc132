package app

import (
	"bufio"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/rs/xid"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/handlers"
	"github.com/moltenhub-app/moltenhub/runner"
	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/library"
	"github.com/moltenhub-app/moltenhub/runner/proof"
	"github.com/moltenhub-app/moltenhub/runner/queue"
	"github.com/moltenhub-app/moltenhub/runner/review"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

// server is the server's front door on a real database and the fake GitHub. No
// worker runs, so tasks stay as the test leaves them.
type server struct {
	*parts
	t       *testing.T
	url     string
	github  *fakegithub.Server
	table   []auth.Route
	stopped context.CancelFunc
}

func newSite(t *testing.T, db *database.DB) *server {
	t.Helper()
	gh, err := fakegithub.Start(fakegithub.Options{Dir: t.TempDir()})
	check.OK(t, err)
	listener := httptest.NewUnstartedServer(nil)
	life, stop := context.WithCancel(t.Context())
	s := &server{t: t, url: "http://" + listener.Listener.Addr().String(), github: gh, stopped: stop}
	t.Cleanup(func() {
		gh.Close()
		listener.Close()
		for _, problem := range gh.Problems() {
			t.Errorf("GitHub: %s", problem)
		}
	})

	cfg := config.Default()
	cfg.AdminToken, cfg.Server.PublicURL = rand.Text(), s.url
	cfg.GitHub.WebURL, cfg.GitHub.V3APIURL, cfg.GitHub.V4APIURL = gh.WebURL, gh.APIURL, gh.GraphQLURL
	cfg.GitHub.App.IntegrationID, cfg.GitHub.App.PrivateKey = gh.AppID, gh.PrivateKey
	cfg.GitHub.OAuth.ClientID, cfg.GitHub.OAuth.ClientSecret = fakegithub.ClientID, fakegithub.ClientSecret
	cfg.Library, err = library.Load("")
	s.must(err)
	s.parts = &parts{config: cfg, db: db, Options: runner.Options{Config: cfg.Tasks, Defaults: cfg.Defaults, Ceilings: cfg.Ceilings, Store: store.New(db)}}
	s.GitHub, err = newGitHub(cfg)
	s.must(err)
	s.runner = runner.New(s.Options)
	hooks, err := handlers.New(handlers.Options{Secret: gh.WebhookSecret, DB: db, GitHub: s.GitHub, Runner: s.runner})
	s.must(err)
	s.must(s.openQueue(map[queue.Lane]queue.LaneConfig{handlers.Lane: {Workers: 1, Work: hooks.Work}}, 0))
	front, err := s.front(life, hooks, s.setupRoutes(life, nil)...)
	s.must(err)
	gate, err := s.gate()
	s.must(err)
	s.table = append(gate.Routes(), front.table...)

	mux := http.NewServeMux()
	mux.Handle("POST /api/github/hook", front.metrics.Measure(hooks.Hook(s.queue)))
	mux.Handle("/", front)
	listener.Config.Handler = mux
	listener.Start()
	gh.SetWebhookURL(s.url + "/api/github/hook")
	gh.SetCallbackURLs(s.url + auth.CallbackPath)
	return s
}

func (s *server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *server) exec(statement string, args ...any) {
	s.t.Helper()
	s.must(s.db.Write(s.t.Context(), func(tx *database.Tx) error {
		_, err := tx.ExecContext(s.t.Context(), statement, args...)
		return err
	}))
}

// install makes a repository, and enters it in the server's list.
func (s *server) install(name string, files fakegithub.Files) *fakegithub.Repo {
	s.t.Helper()
	repo, err := s.github.CreateRepo(fakegithub.RepoOptions{Name: name, Files: files})
	s.must(err)
	s.exec(`INSERT INTO repositories (id, installation, owner, name, default_branch, private, archived, suspended, seen_at)
		VALUES ($1, $2, 'acme', $3, 'main', TRUE, FALSE, FALSE, 0)`, repo.ID, s.github.InstallationID, name)
	return repo
}

// newTask returns a running task in which each text that someone else wrote is words.
func (s *server) newTask(words string, repos ...*fakegithub.Repo) *task.Task {
	request := task.Request{
		Kind: task.Change, Source: task.FromGitHub, Subject: task.Subject{Number: 1, Title: words},
		Order: task.Order{Key: rand.Text(), Text: words, Requester: "maintainer", At: time.Now()},
	}
	for _, repo := range repos {
		request.Targets = append(request.Targets, task.Location{GitHub: task.Repo{
			ID: repo.ID, Installation: s.github.InstallationID, Owner: "acme", Name: repo.Name, DefaultBranch: "main",
		}})
	}
	t := task.New(xid.New().String(), request, time.Now().Add(-time.Minute)).After(task.Begin(), time.Now().Add(-time.Minute))
	t = t.After(task.Go(task.StepAgent), time.Now())
	t.Reply, t.Note, t.Warnings, t.Passes = words, words, []string{words}, task.Passes{Done: 1, Limit: 3, URL: words}
	run := proof.Run{ExitCode: 1, Output: words}
	target := t.Primary()
	target.Pull, target.Branch, target.Head, target.Pushes = task.Pull{Number: 2, Own: true}, words, strings.Repeat("a", 40), 1
	target.Watch.Verdict = checks.Verdict{Outcome: checks.Red, Failed: []checks.Check{{Name: words, URL: words, Summary: words}}, Pending: []string{words}}
	target.Proof.Latest = &proof.Report{
		Findings: []proof.Finding{{Test: proof.Test{Path: words, Name: words}, Status: proof.Shows}},
		Checks:   []proof.Trial{{Command: words, Head: run, Base: &run}},
		Weakened: proof.Weakened{Deleted: []proof.Test{{Path: words, Name: words}}},
	}
	return t
}

// addTask stores a newTask with some of all that can belong to one.
func (s *server) addTask(words string, repos ...*fakegithub.Repo) *task.Task {
	s.t.Helper()
	t, ctx := s.newTask(words, repos...), s.t.Context()
	s.save(t)
	s.say(t, store.Event{Kind: store.Message, Text: words}, store.Event{Kind: store.Edit, Text: words},
		store.Event{Kind: store.Command, Text: words}, store.Event{Kind: store.Output, Text: words, ExitCode: 1})
	patch := "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-old\n+" + strings.NewReplacer("\r", "", "\n", "").Replace(words) + "\n"
	for _, write := range []func(store.Tx) error{
		func(tx store.Tx) error { return tx.PutArtifact(ctx, t.ID, store.Patch, []byte(patch)) },
		func(tx store.Tx) error {
			return tx.AddDiff(ctx, t.ID, store.Diff{SHA: t.Primary().Head, At: time.Now(), Title: words, Patch: patch})
		},
		func(tx store.Tx) error {
			return tx.AddUsage(ctx, t, "model", gateway.Usage{Input: 1000, Output: 234}, time.Now())
		},
		func(tx store.Tx) error {
			return tx.UpdateLedger(ctx, repos[0].ID, 2, func(l *review.Ledger) {
				l.Entries = []review.Entry{{State: review.Open, Finding: review.Finding{ID: "MH1", Severity: review.High, Path: words, Title: words, Problem: words}}}
			})
		},
	} {
		s.must(s.Store.Write(ctx, write))
	}
	return t
}

func (s *server) save(tasks ...*task.Task) {
	s.t.Helper()
	for _, t := range tasks {
		version := t.Version
		s.must(s.Store.Write(s.t.Context(), func(tx store.Tx) error {
			t.Version = version
			return tx.Save(s.t.Context(), t)
		}))
	}
}

func (s *server) fail(t *task.Task, cause string) {
	s.t.Helper()
	*t = *t.After(t.Setback(failure.New(failure.Agent, cause, cause), time.Now()), time.Now())
	s.save(t)
}

func (s *server) say(t *task.Task, events ...store.Event) {
	s.t.Helper()
	s.must(s.Store.Write(s.t.Context(), func(tx store.Tx) error { return tx.AddEvents(s.t.Context(), t.ID, events) }))
}

func (s *server) status(t *task.Task) task.Status {
	s.t.Helper()
	stored, err := s.Store.Task(s.t.Context(), t.ID)
	s.must(err)
	return stored.Status
}

// visitor is a client with cookies of its own, which follows no redirect.
type visitor struct {
	*server
	client *http.Client
	header http.Header
}

func (s *server) stranger() *visitor {
	jar, _ := cookiejar.New(nil) // it cannot fail without options
	return &visitor{s, &http.Client{
		Jar: jar, Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, http.Header{}}
}

func (s *server) admin() *visitor {
	v := s.stranger()
	v.header.Set("Authorization", "Bearer "+s.config.AdminToken)
	return v
}

// atGitHub takes a person to GitHub, and returns the address that it sends them back to.
func (v *visitor) atGitHub(user *fakegithub.User, next string) string {
	v.t.Helper()
	v.github.Visit(user)
	back := v.get(v.get("/login/github?next=" + next).Header.Get("Location"))
	if back.StatusCode != http.StatusFound {
		v.t.Fatalf("GitHub answered %s: %s", back.Status, back.text)
	}
	return back.Header.Get("Location")
}

func (s *server) person(user *fakegithub.User) *visitor {
	s.t.Helper()
	v := s.stranger()
	v.get(v.atGitHub(user, "/")).want(http.StatusSeeOther)
	return v
}

// answer is a response with its text. Of a stream, that is the events up to the
// first patch, and more can be read.
type answer struct {
	*http.Response
	t     *testing.T
	text  string
	lines *bufio.Reader
}

func (v *visitor) get(address string) *answer {
	v.t.Helper()
	return v.send(http.MethodGet, address, "")
}

func (v *visitor) send(method, address, form string) *answer {
	v.t.Helper()
	if strings.HasPrefix(address, "/") {
		address = v.url + address
	}
	request, err := http.NewRequestWithContext(v.t.Context(), method, address, strings.NewReader(form))
	v.must(err)
	request.Header = v.header.Clone()
	if form != "" {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := v.client.Do(request)
	v.must(err)
	v.t.Cleanup(func() { response.Body.Close() })
	a := &answer{Response: response, t: v.t, lines: bufio.NewReader(response.Body)}
	if response.Header.Get("Content-Type") == "text/event-stream" {
		a.readUntil("event: patch")
	} else {
		a.readToEnd()
	}
	return a
}

// readUntil reads a stream to the end of the first event that holds part.
func (a *answer) readUntil(part string) {
	a.t.Helper()
	var event strings.Builder
	for {
		line, err := a.lines.ReadString('\n')
		if err != nil {
			a.t.Fatalf("the stream ended (%v) without %q:\n%s", err, part, a.text)
		}
		if event.WriteString(line); line != "\n" {
			continue
		}
		if a.text += event.String(); strings.Contains(event.String(), part) {
			return
		}
		event.Reset()
	}
}

func (a *answer) readToEnd() *answer {
	a.t.Helper()
	rest, err := io.ReadAll(a.lines)
	if err != nil {
		a.t.Fatalf("%s: %v", a.what(), err)
	}
	a.text += string(rest)
	return a
}

func (a *answer) what() string { return a.Request.Method + " " + a.Request.URL.RequestURI() }

func (a *answer) want(status int, parts ...string) *answer {
	a.t.Helper()
	if a.StatusCode != status {
		a.t.Errorf("%s: got %s, want %d: %.300s", a.what(), a.Status, status, a.text)
		return a
	}
	for _, part := range parts {
		if !strings.Contains(a.text, part) {
			a.t.Errorf("%s lacks %q:\n%.3000s", a.what(), part, a.text)
		}
	}
	return a
}

func (a *answer) lacks(parts ...string) *answer {
	a.t.Helper()
	for _, part := range parts {
		if at := strings.Index(a.text, part); at >= 0 {
			a.t.Errorf("%s has %q: …%.200s", a.what(), part, a.text[max(0, at-80):])
		}
	}
	return a
}

func (a *answer) leadsTo(address string) {
	a.t.Helper()
	if got := a.want(http.StatusSeeOther).Header.Get("Location"); got != address {
		a.t.Errorf("%s leads to %q, want %q", a.what(), got, address)
	}
}
