package queue

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/database"
)

const patience = time.Minute

func later() time.Time { return time.Now().Add(time.Hour) }

// node is a queue with the lanes "a" and "b".
type node struct {
	*Queue
	tb   testing.TB
	runs chan *run // from workers that the test drives
}

// run is a call of a worker, which returns when the test ends it.
type run struct {
	*Lease
	ctx  context.Context
	lane Lane
	end  chan func() (Next, error)
}

func (r *run) finish(next Next) { r.give(next, nil) }
func (r *run) fail(err error)   { r.give(Next{}, err) }

func (r *run) give(next Next, err error) { r.end <- func() (Next, error) { return next, err } }

// newNode returns a node whose runs the test drives, unless work is given.
func newNode(tb testing.TB, db *database.DB, workers int, options Options, work Worker) *node {
	tb.Helper()
	n := &node{tb: tb, runs: make(chan *run, 100)}
	options.Lanes = map[Lane]LaneConfig{}
	for _, lane := range []Lane{"a", "b"} {
		config := LaneConfig{Workers: workers, Work: work}
		if work == nil {
			config.Work = n.driven(lane)
		}
		options.Lanes[lane] = config
	}
	var err error
	if n.Queue, err = New(db, options); err != nil {
		tb.Fatal(err)
	}
	return n
}

func (n *node) driven(lane Lane) Worker {
	return func(ctx context.Context, lease *Lease) (Next, error) {
		r := &run{Lease: lease, ctx: ctx, lane: lane, end: make(chan func() (Next, error), 1)}
		n.runs <- r
		select {
		case end := <-r.end:
			return end()
		case <-n.tb.Context().Done():
			return Next{}, nil
		}
	}
}

// start runs the queue. Calling shutDown begins its shutdown; wait sees it out.
func (n *node) start() (shutDown, wait func()) {
	log := zerolog.New(zerolog.NewTestWriter(n.tb)).Level(zerolog.WarnLevel)
	ctx, cancel := context.WithCancel(log.WithContext(n.tb.Context()))
	stopped := make(chan error, 1)
	go func() { stopped <- n.Run(ctx) }()
	wait = sync.OnceFunc(func() {
		if err := receive(n.tb, stopped); err != nil {
			n.tb.Errorf("Run: %v", err)
		}
	})
	n.tb.Cleanup(wait)
	return cancel, wait
}

func (n *node) write(change func(context.Context, *database.Tx) error) {
	n.tb.Helper()
	if err := n.db.Write(n.tb.Context(), func(tx *database.Tx) error { return change(n.tb.Context(), tx) }); err != nil {
		n.tb.Error(err)
	}
}

func (n *node) wakeNow(lane Lane, keys ...string) {
	n.tb.Helper()
	for _, key := range keys {
		n.write(func(ctx context.Context, tx *database.Tx) error { return n.Wake(ctx, tx, lane, key) })
	}
}

func (n *node) wakeAt(key string, at time.Time) {
	n.tb.Helper()
	n.write(func(ctx context.Context, tx *database.Tx) error { return n.WakeAt(ctx, tx, "a", key, at) })
}

func (n *node) interrupt(key string) {
	n.tb.Helper()
	n.write(func(ctx context.Context, tx *database.Tx) error { return n.Interrupt(ctx, tx, key) })
}

func (n *node) fence(r *run) error {
	return n.db.Write(n.tb.Context(), func(tx *database.Tx) error { return r.Fence(n.tb.Context(), tx) })
}

// expect returns the next run, which must be of key in lane.
func (n *node) expect(lane Lane, key string) *run {
	n.tb.Helper()
	r := receive(n.tb, n.runs)
	if r.Key != key || r.lane != lane {
		n.tb.Fatalf("%s ran in lane %s, want %s in lane %s", r.Key, r.lane, key, lane)
	}
	return r
}

// await waits until so many rows are in from, a table with any condition.
func (n *node) await(from string, want int) {
	n.tb.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(2 * time.Millisecond) {
		var got int
		err := n.db.QueryRowContext(n.tb.Context(), `SELECT count(*) FROM `+from).Scan(&got)
		if err == nil && got == want {
			return
		}
		if time.Now().After(deadline) {
			n.tb.Fatalf("%s: %d rows, %v; want %d", from, got, err, want)
		}
	}
}

func (n *node) awaitParked(want int) {
	n.tb.Helper()
	n.await(`queue_keys WHERE state = 'parked'`, want)
}

func (n *node) awaitEmpty() {
	n.tb.Helper()
	n.await(`queue_keys`, 0)
	n.await(`river_job`, 0)
}

func wantEnded(t *testing.T, r *run, want error) {
	t.Helper()
	receive(t, r.ctx.Done())
	if got := context.Cause(r.ctx); got != want { //nolint:errorlint // the cause is promised unwrapped
		t.Errorf("cause = %v, want %v", got, want)
	}
}

func receive[T any](tb testing.TB, from <-chan T) T {
	tb.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		tb.Fatal("nothing happened")
		panic("unreachable")
	}
}
