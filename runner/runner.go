// Package runner is the pipeline that takes a task from an order to its end.
//
// Front doors use the runner's [desk.Desk], which only changes the
// database and wakes the task. A worker then advances it step by step, with a
// checkpoint after each, until it waits or ends. Each step has a file, and
// package task draws the map. Any step may be cut off and run again, here or
// on another node.
//
// The runner never writes a task's status to GitHub itself. Package status
// follows the stored task, so a slow comment cannot hold up the work.
package runner

import (
	"context"
	"errors"
	"time"

	"github.com/rs/xid"

	"github.com/moltenhub-app/moltenhub/runner/agent"
	"github.com/moltenhub-app/moltenhub/runner/cache"
	"github.com/moltenhub-app/moltenhub/runner/desk"
	"github.com/moltenhub-app/moltenhub/runner/furnish"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/limits"
	"github.com/moltenhub-app/moltenhub/runner/login"
	"github.com/moltenhub-app/moltenhub/runner/secrets"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/setup"
	"github.com/moltenhub-app/moltenhub/runner/site"
	"github.com/moltenhub-app/moltenhub/runner/spend"
	"github.com/moltenhub-app/moltenhub/runner/status"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/tiers"
	"github.com/moltenhub-app/moltenhub/runner/workspace"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

// Config is the tasks section of the operator's settings.
type Config struct {
	// Parallel is how many tasks may be at work at once. Waiting ones do not count.
	Parallel int `yaml:"parallel"`
	// Poll is the shortest pause between two looks at CI when no event comes.
	Poll time.Duration `yaml:"poll"`
	// Retention is how long an ended task is remembered.
	Retention time.Duration `yaml:"retention"`
}

// Options are the runner's settings and parts.
type Options struct {
	Config
	Defaults settings.Settings
	Ceilings settings.Ceilings
	Limits   limits.Config
	Tiers    tiers.Config
	Assets   furnish.Config
	Prices   spend.Prices
	// PublicURL is where the server's own pages are, if anywhere.
	PublicURL string

	Store      *store.Store
	GitHub     *github.Client // nil when there are no GitHub credentials
	Workspaces *workspace.Manager
	Sandbox    *sandbox.Sandbox
	Gateway    *gateway.Gateway
	Agent      *agent.Agent
	Login      *login.Keeper
	Secrets    *secrets.Scanner
	Caches     cache.Dir
}

// Runner runs tasks.
type Runner struct {
	*desk.Desk
	opts     Options
	host     *site.Host
	store    *store.Store
	reporter *status.Reporter
}

// New returns a runner. Build the queue from its Lanes and Attach it before use.
func New(opts Options) *Runner {
	host := &site.Host{
		Workspaces: opts.Workspaces, Caches: opts.Caches, Sandbox: opts.Sandbox, Gateway: opts.Gateway,
		GitHub: opts.GitHub, Store: opts.Store, Secrets: opts.Secrets,
		Ceilings: opts.Ceilings, Limits: opts.Limits, Tiers: opts.Tiers, Assets: opts.Assets,
	}
	front := desk.New(desk.Options{Host: host, Login: opts.Login, Defaults: opts.Defaults, Prices: opts.Prices})
	return &Runner{Desk: front, opts: opts, host: host, store: opts.Store, reporter: status.New(opts.Store, front.Ledger(), opts.GitHub, opts.PublicURL)}
}

// Sweep deletes the workspaces and tasks that have been kept long enough.
func (r *Runner) Sweep(ctx context.Context) error {
	return errors.Join(r.host.Sweep(ctx), r.store.Write(ctx, func(tx store.Tx) error { return tx.Prune(ctx, time.Now().Add(-r.opts.Retention)) }))
}

// DeleteCopies is the part of Evict that each node does for itself.
func (r *Runner) DeleteCopies(ctx context.Context, repo int64) error {
	return r.host.DeleteCopies(ctx, repo)
}

// Try runs the set-up and tests of a repository's default branch as a task
// would, with no model. With cold, the cache is deleted first.
func (r *Runner) Try(ctx context.Context, location task.Location, cold bool, log setup.Transcript) (site.Trial, error) {
	try := r.begin(task.New(xid.New().String(), task.Request{Kind: task.Ask, Targets: []task.Location{location}}, time.Now()), nil)
	if err := try.enclose(ctx); err != nil {
		return site.Trial{}, err
	}
	if try.task.Sandboxed() {
		return site.Trial{}, errors.New("the repository's tasks run in tier 1, which has no set-up and no tests")
	}
	if err := try.locate(ctx, try.task.Primary()); err != nil {
		return site.Trial{}, err
	}
	return try.sites.Try(ctx, cold, log)
}

// github returns the client for a target that has a GitHub side.
func (r *Runner) github(target *task.Target) *github.Repo { return r.opts.GitHub.Repo(target.GitHub) }

func (r *Runner) mirror(target *task.Target) *mirror.Mirror { return r.host.Mirror(target) }
