package recovery_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/palantir/go-githubapp/githubapp"

	"github.com/moltenhub-app/moltenhub/handlers"
	"github.com/moltenhub-app/moltenhub/handlers/inbox"
	"github.com/moltenhub-app/moltenhub/handlers/recovery"
	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/queue"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

// wakes stands in for the queue, which is woken for each delivery that is stored.
type wakes []string

func (w *wakes) Wake(_ context.Context, _ *database.Tx, _ queue.Lane, key string) error {
	*w = append(*w, key)
	return nil
}

func TestPasses(t *testing.T) {
	databases.Each(t, func(t *testing.T, db *database.DB) {
		ctx := t.Context()
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		gh, err := fakegithub.Start(fakegithub.Options{Dir: t.TempDir()})
		must(err)
		defer gh.Close()
		config := githubapp.Config{WebURL: gh.WebURL, V3APIURL: gh.APIURL}
		config.App.IntegrationID, config.App.PrivateKey = gh.AppID, gh.PrivateKey
		client, err := github.NewApp(config)
		must(err)
		hooks, err := handlers.New(handlers.Options{Secret: gh.WebhookSecret, DB: db})
		must(err)
		send := func(event, action, fields string) string {
			return gh.Webhooks.Send(event, action, []byte(`{"action":"`+action+`","repository":{"id":1}`+fields+`}`))
		}
		comment := func(issue, body string) string {
			return send("issue_comment", "created", `,"issue":{"number":`+issue+`},"comment":{"body":"`+body+`"}`)
		}

		comment("1", "/agent from before the first start")
		var woken wakes
		resyncs := 0
		r, err := recovery.New(ctx, recovery.Options{App: gh.AppID, DB: db, GitHub: client, Door: hooks.Missed(&woken), Resync: func(context.Context) error {
			resyncs++
			return nil
		}})
		must(err)
		comment("2", "/agent first")
		chatter := comment("3", "thanks")
		for range 120 {
			send("check_run", "completed", "")
			send("issue_comment", "edited", "")
		}
		send("installation", "suspend", "")
		send("installation", "unsuspend", "")
		comment("4", "/agent second")
		answered := comment("5", "/agent redelivered by hand")
		otherNode := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		defer otherNode.Close()
		gh.SetWebhookURL(otherNode.URL)
		must(gh.Webhooks.Redeliver(answered))
		must(gh.WaitFor(ctx, gh.Webhooks.Idle))
		gh.Webhooks.Drop()

		const payloads = "GET /app/hook/deliveries/*"
		gh.Traffic.On(payloads).Skip(2).Fail(1, http.StatusForbidden)
		if r.Pass(ctx) == nil {
			t.Error("a pass that was refused a payload did not fail")
		}
		must(r.Pass(ctx))
		comment("6", "/agent later")
		must(r.Pass(ctx))

		if diff := cmp.Diff(wakes{"inbox:1#2", "inbox:1#4", "inbox:1#6"}, woken); diff != "" {
			t.Errorf("stored (-want +got):\n%s", diff)
		}
		if fetched := gh.Traffic.Count(payloads); fetched != 5 || resyncs != 1 {
			t.Errorf("got %d requests for payloads and %d resyncs, want 5 and 1", fetched, resyncs)
		}
		if d, err := hooks.Inbox().Find(ctx, chatter); err != nil || d.State != inbox.Ignored {
			t.Errorf("the comment without a command is %q, %v; want it ignored", d.State, err)
		}
		if problems := gh.Problems(); len(problems) > 0 {
			t.Error(problems)
		}
	})
}
