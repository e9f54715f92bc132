// Package queue runs keyed, leased, level-triggered work.
//
// A key names something that may need attention, such as a task. Waking it
// carries no message: it promises that a worker will start on the key after the
// waking transaction commits, and the worker reads the database to learn what
// to do. Wakes that arrive together share one run, and a run may be repeated.
// At most one worker holds a key at a time.
//
//	        Wake, or its time comes          a worker is free
//	parked ─────────────────────────▶ ready ─────────────────▶ running ──▶ forgotten
//	   ▲                                ▲   woken meanwhile,     │ │
//	   │                                └── or its node died ────┘ │
//	   └──────────────── Next.At, or an error ─────────────────────┘
//
// The table queue_keys is the truth. A parked key is a row there and nothing
// else. A ready or running key also has exactly one River job, by which River
// hands it to a free worker of its lane, oldest first unless parties take turns.
// That job's id is the key's epoch. Ids are never reused, so giving a key a new
// job shuts out whoever held the old one.
//
// River only dispatches. Timers, retries, takeover and the removal of jobs are
// done here, so River needs no leader, and nothing waits for an election.
package queue

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/moltenhub-app/moltenhub/runner/database"
)

// The causes with which a worker's context ends.
var (
	ErrInterrupted = errors.New("the work was interrupted")
	ErrLeaseLost   = errors.New("another worker has taken the work over")
	ErrShutdown    = errors.New("the server is shutting down")
)

// DefaultLeaseTime is the default of [Options.LeaseTime].
const DefaultLeaseTime = 10 * time.Second

// Lane names a group of workers with its own concurrency. A name is made of
// lower-case letters and digits, joined by - or _.
type Lane string

// Worker does what the lease's key needs now and says when it needs more. After
// an error or a panic the key runs again, with a growing pause.
type Worker func(ctx context.Context, lease *Lease) (Next, error)

// Next says what becomes of a key after a run. The zero value forgets the key.
// Any other parks it until At or a wake, whichever is first.
type Next struct {
	At   time.Time // a time in the past means at once
	Lane Lane      // empty keeps the lane
}

// LaneConfig describes a lane on this node.
type LaneConfig struct {
	Workers int // zero leaves the lane's keys to other nodes
	Work    Worker
	// Limit, if set, says how many of the workers may be busy now. It only
	// keeps new runs from starting.
	Limit func() int
	// Party, if set, says whose work a key is. Parties then share the lane
	// evenly, however many keys each has waiting. Every node must set it.
	Party func(ctx context.Context, tx *database.Tx, key string) (string, error)
}

// Options configure a Queue.
type Options struct {
	// Lanes holds every lane that this node wakes or works.
	Lanes map[Lane]LaneConfig
	// Grace is how long running workers may go on once shutdown has begun.
	Grace time.Duration
	// LeaseTime is how long a node may stay silent before others take its keys.
	// All nodes of a database must agree on it.
	LeaseTime time.Duration
}

// Queue is one node's access to the keys. Keys are global across lanes. An
// SQLite database has one Queue; a PostgreSQL database has one for each node.
type Queue struct {
	db      *database.DB
	options Options
	driver  driver
	jobs    *river.Client[*sql.Tx] // only inserts, so it works before and after Run
	parked  chan struct{}          // tells the timer that the earliest due time may have changed

	mu     sync.Mutex
	leases map[string]*Lease // held on this node, by key
}

// New returns a queue that accepts wakes at once and works them during Run.
func New(db *database.DB, options Options) (*Queue, error) {
	for lane, config := range options.Lanes {
		if config.Workers < 0 || config.Workers > 0 && config.Work == nil {
			return nil, fmt.Errorf("lane %q needs a Work function and a number of workers that is not negative", lane)
		}
	}
	if options.LeaseTime <= 0 {
		options.LeaseTime = DefaultLeaseTime
	}
	q := &Queue{
		db:      db,
		options: options,
		driver:  newDriver(db),
		parked:  make(chan struct{}, 1),
		leases:  map[string]*Lease{},
	}
	var err error
	if q.jobs, err = river.NewClient(q.driver, &river.Config{Logger: slog.New(slog.DiscardHandler)}); err != nil {
		return nil, fmt.Errorf("create queue: %w", err)
	}
	return q, nil
}

// Wake has key run soon after tx commits. A new key starts in lane, and a known
// one keeps its own. A key that is running runs again afterwards.
func (q *Queue) Wake(ctx context.Context, tx *database.Tx, lane Lane, key string) error {
	return q.WakeAt(ctx, tx, lane, key, time.Now())
}

// WakeAt is like Wake, but lets the run wait until at. It never delays an
// earlier wake, and any run that starts after tx commits answers it.
func (q *Queue) WakeAt(ctx context.Context, tx *database.Tx, lane Lane, key string, at time.Time) error {
	if err := q.checkLane(lane); err != nil {
		return fmt.Errorf("wake %q: %w", key, err)
	}
	if err := q.wake(ctx, tx, lane, key, at); err != nil {
		return fmt.Errorf("wake %q: %w", key, err)
	}
	return nil
}

// Interrupt ends the context of the worker that is running key, if there is
// one, with the cause ErrInterrupted: when tx commits on this node, and at the
// next heartbeat on another. If that worker returns an error, the key runs
// again at once.
func (q *Queue) Interrupt(ctx context.Context, tx *database.Tx, key string) error {
	// The row is written in every state, so that a worker cannot start unseen
	// between this statement and the commit.
	var epoch sql.NullInt64
	var running bool
	err := tx.QueryRowContext(ctx, `
		UPDATE queue_keys SET interrupted = (state = 'running') WHERE key = $1
		RETURNING epoch, interrupted`, key).Scan(&epoch, &running)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return fmt.Errorf("interrupt %q: %w", key, err)
	}
	if running {
		tx.AfterCommit(func() { q.interruptHere(key, epoch.Int64) })
	}
	return nil
}

func (q *Queue) checkLane(lane Lane) error {
	if _, ok := q.options.Lanes[lane]; !ok {
		return fmt.Errorf("unknown lane %q", lane)
	}
	return nil
}

// nudge leaves a signal in a channel of capacity one, unless one is waiting.
func nudge(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
