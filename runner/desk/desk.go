// Package desk is where the front doors meet the pipeline. Its methods submit,
// signal, stop and retry tasks, and read them. They only change the database and
// wake a worker, so they work on any node and return at once.
package desk

import (
	"context"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/login"
	"github.com/moltenhub-app/moltenhub/runner/queue"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/site"
	"github.com/moltenhub-app/moltenhub/runner/spend"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// The lanes of tasks. Looking at CI and reporting have their own, so that they
// go on while every agent is busy.
const (
	WorkLane   queue.Lane = "work"
	WatchLane  queue.Lane = "watch"
	ReportLane queue.Lane = "report"
)

// A task's ID follows these in the queue's keys.
const (
	TaskKey   = "task/"
	ReportKey = "report/"
)

// Options are the desk's settings and parts.
type Options struct {
	Host     *site.Host
	Login    *login.Keeper
	Defaults settings.Settings
	Prices   spend.Prices
}

// Desk takes orders and news.
type Desk struct {
	opts  Options
	host  *site.Host
	store *store.Store
	queue *queue.Queue
}

// New returns a desk. Attach it before use.
func New(opts Options) *Desk { return &Desk{opts: opts, host: opts.Host, store: opts.Host.Store} }

// Attach gives the desk the queue that holds the lanes.
func (d *Desk) Attach(q *queue.Queue) { d.queue = q }

// LaneOf returns the lane in which a step is taken.
func LaneOf(step task.Step) queue.Lane {
	if step.Watches() {
		return WatchLane
	}
	return WorkLane
}

// wake has a worker look at t.
func (d *Desk) wake(ctx context.Context, tx store.Tx, t *task.Task) error {
	return d.queue.Wake(ctx, tx.DB, LaneOf(t.Step), TaskKey+t.ID)
}

// Announce has GitHub's view of t brought up to date.
func (d *Desk) Announce(ctx context.Context, tx store.Tx, t *task.Task) error {
	return d.queue.Wake(ctx, tx.DB, ReportLane, ReportKey+t.ID)
}

// AnnounceAt is Announce for later.
func (d *Desk) AnnounceAt(ctx context.Context, tx store.Tx, id string, at time.Time) error {
	return d.queue.WakeAt(ctx, tx.DB, ReportLane, ReportKey+id, at)
}

// restart saves a change that a front door made to t, and lets its worker and
// GitHub know.
func (d *Desk) restart(ctx context.Context, tx store.Tx, t *task.Task) error {
	if err := tx.Save(ctx, t); err != nil {
		return err
	}
	if err := d.wake(ctx, tx, t); err != nil {
		return err
	}
	return d.Announce(ctx, tx, t)
}
