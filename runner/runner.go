// Package runner is the pipeline that takes a task from an order to its end.
//
// Front doors call Submit, Signal, Stop and Retry, which only change the
// database and wake the task. A worker then advances it step by step, with a
// checkpoint after each, until it waits or ends. Each step has a file, and
// package task draws the map. Any step may be cut off and run again, here or
// on another node.
//
// The runner never writes a task's status to GitHub itself. Package status
// follows the stored task, so a slow comment cannot hold up the work.
package runner

import (
	"context"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/agent"
	"github.com/moltenhub-app/moltenhub/runner/cache"
	"github.com/moltenhub-app/moltenhub/runner/furnish"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/limits"
	"github.com/moltenhub-app/moltenhub/runner/login"
	"github.com/moltenhub-app/moltenhub/runner/queue"
	"github.com/moltenhub-app/moltenhub/runner/secrets"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/spend"
	"github.com/moltenhub-app/moltenhub/runner/status"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/tiers"
	"github.com/moltenhub-app/moltenhub/runner/workspace"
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
	opts     Options
	store    *store.Store
	queue    *queue.Queue
	reporter *status.Reporter
}

// The runner's lanes. Looking at CI and reporting have their own, so that they
// go on while every agent is busy.
const (
	workLane   queue.Lane = "work"
	watchLane  queue.Lane = "watch"
	reportLane queue.Lane = "report"

	lightWorkers = 16

	taskKey   = "task/"
	reportKey = "report/"
)

// New returns a runner. Build the queue from its Lanes and Attach it before use.
func New(opts Options) *Runner {
	return &Runner{opts: opts, store: opts.Store, reporter: status.New(opts.Store, spend.New(opts.Store, opts.Prices), opts.GitHub, opts.PublicURL)}
}

// Lanes returns the runner's part of the queue.
func (r *Runner) Lanes() map[queue.Lane]queue.LaneConfig {
	return map[queue.Lane]queue.LaneConfig{
		workLane:   {Workers: r.opts.Parallel, Work: r.worker(workLane), Party: installationOf},
		watchLane:  {Workers: lightWorkers, Work: r.worker(watchLane)},
		reportLane: {Workers: lightWorkers, Work: r.report},
	}
}

// Attach gives the runner the queue that holds its lanes.
func (r *Runner) Attach(q *queue.Queue) { r.queue = q }

func laneOf(step task.Step) queue.Lane {
	if step.Watches() {
		return watchLane
	}
	return workLane
}

// wake has a worker look at t.
func (r *Runner) wake(ctx context.Context, tx store.Tx, t *task.Task) error {
	return r.queue.Wake(ctx, tx.DB, laneOf(t.Step), taskKey+t.ID)
}

// announce has GitHub's view of t brought up to date.
func (r *Runner) announce(ctx context.Context, tx store.Tx, t *task.Task) error {
	return r.queue.Wake(ctx, tx.DB, reportLane, reportKey+t.ID)
}

// restart saves a change that a front door made to t, and lets its worker and
// GitHub know.
func (r *Runner) restart(ctx context.Context, tx store.Tx, t *task.Task) error {
	if err := tx.Save(ctx, t); err != nil {
		return err
	}
	if err := r.wake(ctx, tx, t); err != nil {
		return err
	}
	return r.announce(ctx, tx, t)
}
