package handlers_test

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/palantir/go-githubapp/githubapp"
	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/handlers"
	"github.com/moltenhub-app/moltenhub/handlers/inbox"
	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/fleet"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/library"
	"github.com/moltenhub-app/moltenhub/runner/queue"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

// world is the handlers, with their database and queue, between a fake GitHub
// and a runner that records what it is asked.
type world struct {
	*fakegithub.Server
	t                  testing.TB
	db                 *database.DB
	handlers           *handlers.Handlers
	github             *github.Client
	hook               http.Handler
	runner             *recorder
	repo               *fakegithub.Repo
	maintainer, reader *fakegithub.User
}

func newWorld(t testing.TB, accounts ...string) *world {
	gh := must(fakegithub.Start(fakegithub.Options{Dir: t.TempDir()}))
	w := &world{Server: gh, t: t, db: databases.Open(t, ""), runner: &recorder{}}
	w.repo = must(gh.CreateRepo(fakegithub.RepoOptions{Name: "widgets"}))
	w.maintainer, w.reader = w.repo.Collaborator("maintainer", fakegithub.Write), w.repo.Collaborator("reader", fakegithub.Triage)

	config := githubapp.Config{WebURL: gh.WebURL, V3APIURL: gh.APIURL, V4APIURL: gh.GraphQLURL}
	config.App.IntegrationID, config.App.PrivateKey = gh.AppID, gh.PrivateKey
	w.github = must(github.NewApp(config))
	w.handlers = must(handlers.New(handlers.Options{
		Library: must(library.Load("")),
		Fleet:   &fleet.Keeper{DB: w.db, Store: store.New(w.db), GitHub: w.github, Runner: w.runner, Accounts: accounts},

		Secret: gh.WebhookSecret, DB: w.db, GitHub: w.github, Runner: w.runner, Accounts: accounts,
	}))
	q := must(queue.New(w.db, queue.Options{Lanes: map[queue.Lane]queue.LaneConfig{handlers.Lane: {Workers: 4, Work: w.handlers.Work}}}))
	w.hook = w.handlers.Hook(q)
	server := httptest.NewServer(w.hook)
	gh.SetWebhookURL(server.URL)

	var running conc.WaitGroup
	running.Go(func() { _ = q.Run(t.Context()) })
	t.Cleanup(func() {
		running.Wait()
		gh.Close()
		server.Close()
		equal(t, "the fake's problems", gh.Problems(), nil)
	})
	return w
}

// settle waits until every delivery is handled, and returns what the runner was
// asked since the last time.
func (w *world) settle() []string {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Minute)
	defer cancel()
	if err := w.WaitFor(ctx, w.Webhooks.Idle); err != nil {
		w.t.Fatal(err)
	}
	for pending, tick := 1, time.Tick(5*time.Millisecond); pending > 0; <-tick {
		if err := w.db.QueryRowContext(ctx, `SELECT COUNT(*) FROM deliveries WHERE state = 'pending'`).Scan(&pending); err != nil {
			w.t.Fatal(err)
		}
	}
	var calls []string
	w.runner.with(func(r *recorder) { calls, r.calls = r.calls, nil })
	return calls
}

// await waits for a call to the runner.
func (w *world) await(call string) {
	w.t.Helper()
	deadline := time.Now().Add(time.Minute)
	for made, tick := false, time.Tick(5*time.Millisecond); !made; <-tick {
		if time.Now().After(deadline) {
			w.t.Fatalf("the runner never got %q", call)
		}
		w.runner.with(func(r *recorder) { made = slices.Contains(r.calls, call) })
	}
}

func (w *world) expect(what string, calls ...string) {
	w.t.Helper()
	equal(w.t, what, w.settle(), calls)
}

func (w *world) openPull(by *fakegithub.User, draft bool) *fakegithub.Pull {
	return w.repo.OpenPull(by, fakegithub.PullOptions{Title: "Count", Draft: draft, Files: fakegithub.Files{"count.txt": "1\n2\n3\n"}})
}

func (w *world) lastRequest() (request task.Request) {
	w.runner.with(func(r *recorder) { request = r.request })
	return request
}

func (w *world) outcome(guid string) inbox.Outcome {
	return must(w.handlers.Inbox().Find(w.t.Context(), guid)).Outcome
}

func (w *world) signed(event, guid string, body []byte) *http.Request {
	mac := hmac.New(sha256.New, []byte(w.WebhookSecret))
	mac.Write(body)
	r := httptest.NewRequest(http.MethodPost, "/api/github/hook", bytes.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("X-GitHub-Event", event)
	r.Header.Set("X-GitHub-Delivery", guid)
	r.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	return r
}

func (w *world) post(r *http.Request) (status int) {
	response := httptest.NewRecorder()
	w.hook.ServeHTTP(response, r)
	return response.Code
}

type recorder struct {
	handlers.Runner // any other call fails its delivery

	mu       sync.Mutex
	calls    []string
	request  task.Request
	failures []error // of the next submissions
	tasks    []*task.Task
	watched  string
	review   settings.Review
}

func (r *recorder) with(f func(*recorder)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f(r)
}

func (r *recorder) record(format string, args ...any) {
	r.with(func(r *recorder) { r.calls = append(r.calls, fmt.Sprintf(format, args...)) })
}

func (r *recorder) Submit(_ context.Context, request task.Request) (receipt task.Receipt, err error) {
	r.with(func(r *recorder) {
		if r.request = request; len(r.failures) > 0 {
			err, r.failures = r.failures[0], r.failures[1:]
		}
	})
	if err != nil {
		return receipt, err
	}
	r.record("%s #%d %q", request.Kind, request.Subject.Number, request.Order.Text)
	return task.Receipt{TaskID: "new"}, nil
}

func (r *recorder) Signal(_ context.Context, s task.Signal) error {
	r.record("signal %s #%d%s", s.Kind, s.Number, s.Head)
	return nil
}

func (r *recorder) Evict(_ context.Context, repo int64, reason string) error {
	r.record("evict %d: %s", repo, reason)
	return nil
}

func (r *recorder) Stop(ctx context.Context, which task.Selector, reason string) ([]*task.Task, error) {
	r.record("stop %+v: %s", which, reason)
	return r.Tasks(ctx, which)
}

func stopCall(which task.Selector, reason string) string {
	which.Active = true
	return fmt.Sprintf("stop %+v: %s", which, reason)
}

func (r *recorder) Retry(_ context.Context, which task.Selector, order task.Order) (task.Receipt, error) {
	r.record("retry %q at #%d", which.ID, order.Place.Number)
	return task.Receipt{TaskID: "retried"}, nil
}

func (r *recorder) Tasks(context.Context, task.Selector) (tasks []*task.Task, _ error) {
	r.with(func(r *recorder) { tasks = r.tasks })
	return tasks, nil
}

func (r *recorder) Watching(_ context.Context, _ int64, head string) (watched bool, _ error) {
	r.with(func(r *recorder) { watched = head == r.watched })
	return watched, nil
}

func (r *recorder) Settings(context.Context, task.Repo) (s settings.Settings, _ error) {
	r.with(func(r *recorder) { s.Review = r.review })
	return s, nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
