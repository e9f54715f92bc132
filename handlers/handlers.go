// Package handlers is GitHub's front door: it turns webhooks into calls to the
// runner.
//
//	request:  verify → screen → store → acknowledge
//	worker:   decide → authorise → act
//
// Screening and deciding are pure, and are in package event, which has one file
// for each event. Authorising asks GitHub and the repository's settings. Acting
// can be repeated: orders and replies carry a key that names what the person did.
package handlers

import (
	"context"
	"errors"
	"time"

	"github.com/moltenhub-app/moltenhub/handlers/inbox"
	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/github/transport"
	"github.com/moltenhub-app/moltenhub/runner/library"
	"github.com/moltenhub-app/moltenhub/runner/queue"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Lane is the queue lane whose worker is [Handlers.Work].
const Lane = inbox.Lane

// Runner is what the handlers need of the pipeline.
type Runner interface {
	Submit(context.Context, task.Request) (task.Receipt, error)
	Signal(context.Context, task.Signal) error
	Stop(ctx context.Context, which task.Selector, reason string) ([]*task.Task, error)
	Retry(context.Context, task.Selector, task.Order) (task.Receipt, error)
	Release(context.Context, task.Selector, task.Order) (task.Receipt, error)
	Tasks(context.Context, task.Selector) ([]*task.Task, error)
	Watching(ctx context.Context, repoID int64, head string) (bool, error)
	Settings(context.Context, task.Repo) (settings.Settings, error)
}

// Options configure the handlers.
type Options struct {
	Secret string // the App's webhook secret
	DB     *database.DB
	GitHub *github.Client
	Runner Runner
	Fleet  Fleet
	// Accounts are the users and organisations, besides the App's owner, whose
	// repositories may use this server. Anyone can install a public App.
	Accounts []string
	// Teams, if there are any, are those whose members may give commands.
	Teams   []string
	Library *library.Library
}

// Handlers receives webhooks and acts on them.
type Handlers struct {
	secret   string
	github   *github.Client
	runner   Runner
	fleet    Fleet
	accounts []string
	teams    []string
	library  *library.Library
	inbox    *inbox.Inbox
}

// New returns the handlers. Give [Handlers.Work] to the queue, and the queue to
// [Handlers.Hook].
func New(options Options) (*Handlers, error) {
	if options.Secret == "" {
		return nil, errors.New("github.app.webhook_secret is empty, so anyone could forge a webhook: set it to the App's webhook secret")
	}
	h := &Handlers{secret: options.Secret, github: options.GitHub, runner: options.Runner, fleet: options.Fleet, accounts: options.Accounts, teams: options.Teams, library: options.Library}
	h.inbox = inbox.New(options.DB, h.handle, []time.Duration{
		time.Second, 2 * time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute,
	})
	return h, nil
}

// Work is the queue's worker for [Lane].
func (h *Handlers) Work(ctx context.Context, lease *queue.Lease) (queue.Next, error) {
	return h.inbox.Work(transport.Fenced(ctx, lease.Check), lease)
}

// Inbox returns the record of deliveries.
func (h *Handlers) Inbox() *inbox.Inbox { return h.inbox }

// Prune forgets handled deliveries that arrived before the given time. GitHub
// can redeliver for up to seven days.
func (h *Handlers) Prune(ctx context.Context, before time.Time) error {
	return h.inbox.Prune(ctx, before)
}
