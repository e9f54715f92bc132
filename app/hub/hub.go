// Package hub is the front door for Molten Hub, where other agents ask this one
// for work.
//
// A request is stored, then acknowledged, and from then on the database alone
// drives it:
//
//	stored → submitted → followed → result stored → result sent
//
// Each step can be repeated. The request's key makes a second submission find
// the first task, and makes the hub drop a second copy of the result. So a
// server that starts takes up every open request, however the last one ended.
//
// The connection is a key of the queue: of the nodes that share a database, the
// one that holds it receives and answers.
package hub

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/app/hub/client"
	"github.com/moltenhub-app/moltenhub/app/hub/protocol"
	"github.com/moltenhub-app/moltenhub/app/taskfile"
	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/fan"
	"github.com/moltenhub-app/moltenhub/runner/queue"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

const (
	// Lane is the queue lane whose one worker is [Door.Work].
	Lane queue.Lane = "hub"

	connectionKey = "hub/connection"
)

// Runner is what the door needs of the pipeline.
type Runner interface {
	Submit(context.Context, task.Request) (task.Receipt, error)
	Stop(ctx context.Context, which task.Selector, reason string) ([]*task.Task, error)
	Follow(ctx context.Context, id string, after int64, see func(*task.Task, []store.Event) error) error
}

// Options are the door's settings and parts.
type Options struct {
	Client   *client.Client
	Session  string
	PullWait time.Duration
	// GitHubURL is where repositories have their pages.
	GitHubURL string

	DB      *database.DB
	Store   *store.Store
	Runner  Runner
	Resolve func(context.Context, taskfile.File, taskfile.Caller) (task.Request, error)
	Redact  func(string) string
	// ExitCode and RefusalCode return what `moltenhub run` would exit with.
	ExitCode    func(*task.Task) int
	RefusalCode func(error) int
}

// Door takes requests from the hub and answers them.
type Door struct {
	opts     Options
	requests requests
	// turnstile admits one request at a time, so that a duplicate finds its
	// original and only one run config is in memory.
	turnstile chan struct{}
	rejected  chan error
	closed    chan struct{}
	followers atomic.Int64
}

// New returns a door. Give [Door.Work] to the queue, and the queue to [Door.Run].
func New(opts Options) *Door {
	return &Door{opts: opts, requests: requests{opts.DB}, turnstile: make(chan struct{}, 1), rejected: make(chan error, 1), closed: make(chan struct{})}
}

// Run keeps the door open until ctx ends, or until the hub rejects the token,
// which is a [client.ErrRejected].
func (d *Door) Run(ctx context.Context, q *queue.Queue) error {
	defer close(d.closed)
	err := d.opts.DB.Write(ctx, func(tx *database.Tx) error { return q.Wake(ctx, tx, Lane, connectionKey) })
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("ask for the hub's connection: %w", err)
	}
	select {
	case err := <-d.rejected:
		return err
	case <-ctx.Done():
		return nil
	}
}

// Work holds the connection, for as long as this node has its key.
func (d *Door) Work(ctx context.Context, lease *queue.Lease) (queue.Next, error) {
	// Another node may have a token that works.
	elsewhere := queue.Next{At: time.Now().Add(queue.DefaultLeaseTime)}
	select {
	case <-d.closed:
		return elsewhere, nil
	default:
	}
	switch err := d.hold(ctx, lease); {
	case errors.Is(err, client.ErrRejected):
		select {
		case d.rejected <- err:
		default:
		}
		return elsewhere, nil
	case lease.Draining():
		d.opts.Client.Leave(context.WithoutCancel(ctx), d.opts.Session)
		return queue.Next{At: time.Now()}, nil
	default:
		return queue.Next{}, err
	}
}

var errClosed = errors.New("the door is closed")

// hold receives new requests and sees the open ones through.
func (d *Door) hold(ctx context.Context, lease *queue.Lease) error {
	open, err := d.requests.open(ctx)
	if err != nil {
		return err
	}
	d.opts.Client.Arrive(ctx)
	all := fan.Out(ctx)
	begin := func(r request) { all.Go(func(ctx context.Context) error { return d.seeThrough(ctx, r) }) }
	for _, r := range open {
		begin(r)
	}
	// The pool takes no more work once it is waited for, so the receiver, which
	// adds to it, must have returned by then.
	receiving, stop := context.WithCancel(ctx)
	defer stop()
	all.Go(func(ctx context.Context) error {
		defer stop()
		select {
		case <-d.closed:
		case <-ctx.Done():
		case <-receiving.Done():
		}
		return errClosed
	})
	keep := func(ctx context.Context, delivery protocol.Delivery) error {
		return d.keep(ctx, lease, delivery, begin)
	}
	err = client.Receiver{Client: d.opts.Client, Session: d.opts.Session, PullWait: d.opts.PullWait, Keep: keep}.Run(receiving)
	stop()
	return errors.Join(err, all.Wait())
}

// keep stores what a delivery asks for, and begins a request that is new.
func (d *Door) keep(ctx context.Context, lease *queue.Lease, delivery protocol.Delivery, begin func(request)) error {
	r := newRequest(delivery.Ticket, time.Now())
	switch delivery.Intent {
	case protocol.Cancel:
		// The store's writes wake the request's follower.
		return d.opts.Store.Write(ctx, func(tx store.Tx) error { return cancelRequest(ctx, tx.DB, r.key) })
	case protocol.Unrelated:
		r.log(ctx).Debug().Msg("dropped a message from the hub that asks for nothing")
		return nil
	}
	added, err := d.requests.add(ctx, lease, r, delivery.Config)
	if added {
		r.log(ctx).Info().Msg("took a request from the hub")
		begin(r)
	}
	return err
}

func (r request) log(ctx context.Context) *zerolog.Logger {
	return new(zerolog.Ctx(ctx).With().Str("request", fmt.Sprintf("%.100s", r.RequestID)).Str("sender", r.Sender.Address()).Logger())
}

// Prune forgets the requests that were answered before the given time.
func (d *Door) Prune(ctx context.Context, before time.Time) error {
	return d.requests.exec(ctx, "prune", `DELETE FROM hub_requests WHERE closed_at < $1`, before.UnixMicro())
}
