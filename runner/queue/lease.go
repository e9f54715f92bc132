package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/database"
)

// beatsPerLease is how many heartbeats fit into the lease time.
const beatsPerLease = 20

// Lease is a worker's hold on a key for one run.
type Lease struct {
	Key string

	db       *database.DB
	epoch    int64
	cancel   context.CancelCauseFunc // ends the worker's context
	draining func() bool
	released chan struct{}
}

// Fence returns ErrLeaseLost unless this lease still holds its key, and
// otherwise keeps the key from changing hands until tx ends. A worker calls it
// in every transaction that records its progress.
func (l *Lease) Fence(ctx context.Context, tx *database.Tx) error {
	err := lostIfMissing(tx.QueryRowContext(ctx,
		`UPDATE queue_keys SET state = state WHERE key = $1 AND epoch = $2 RETURNING 1`, l.Key, l.epoch).Scan(new(int)))
	if errors.Is(err, ErrLeaseLost) {
		l.cancel(ErrLeaseLost)
	}
	if err != nil {
		return fmt.Errorf("check lease on %q: %w", l.Key, err)
	}
	return nil
}

// Check returns ErrLeaseLost unless this lease holds its key just now. It comes
// before an effect outside the database, and waits through an outage.
func (l *Lease) Check(ctx context.Context) error {
	for {
		err := lostIfMissing(l.db.QueryRowContext(ctx, `SELECT 1 FROM queue_keys WHERE key = $1 AND epoch = $2`, l.Key, l.epoch).Scan(new(int)))
		if errors.Is(err, ErrLeaseLost) {
			l.cancel(ErrLeaseLost)
		}
		if !database.Unavailable(err) || !sleep(ctx, writePause) {
			return err
		}
	}
}

// Draining reports whether shutdown has begun, so that nothing long should start.
func (l *Lease) Draining() bool { return l.draining() }

// hold registers lease as this node's lease on its key, until drop. A node that
// was frozen can be handed a key on which its own earlier worker is still busy:
// hold ends that worker and waits for it.
func (q *Queue) hold(lease *Lease) (drop func(), err error) {
	for {
		q.mu.Lock()
		other, held := q.leases[lease.Key]
		if !held {
			q.leases[lease.Key] = lease
		}
		q.mu.Unlock()

		switch {
		case !held:
			return func() {
				q.mu.Lock()
				defer q.mu.Unlock()
				delete(q.leases, lease.Key)
				close(lease.released)
			}, nil
		case other.epoch > lease.epoch:
			return nil, ErrLeaseLost
		}
		other.cancel(ErrLeaseLost)
		<-other.released
	}
}

func (q *Queue) interruptHere(key string, epoch int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if lease, ok := q.leases[key]; ok && lease.epoch == epoch {
		lease.cancel(ErrInterrupted)
	}
}

// heartbeat shows other nodes that lease is alive, and brings back what they
// have done to it. An unreachable database is no news: the worker goes on.
func (q *Queue) heartbeat(ctx context.Context, lease *Lease) {
	for sleep(ctx, q.options.LeaseTime/beatsPerLease) {
		switch interrupted, err := q.beat(ctx, lease); {
		case errors.Is(err, ErrLeaseLost):
			lease.cancel(ErrLeaseLost)
			return
		case err != nil:
			zerolog.Ctx(ctx).Debug().Err(err).Msg("Missed a heartbeat")
		case interrupted:
			lease.cancel(ErrInterrupted)
		}
	}
}

// beat stamps the job rather than the key, and outside Write, so that it
// conflicts with no transaction that wakes or fences the key.
func (q *Queue) beat(ctx context.Context, lease *Lease) (interrupted bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, q.options.LeaseTime/2)
	defer cancel()
	err = q.driver.GetExecutor().QueryRow(ctx, `
		UPDATE river_job SET attempted_at = now() FROM queue_keys
		WHERE id = $1 AND key = $2 AND epoch = id
		RETURNING interrupted AND queue_keys.state = 'running'`, lease.epoch, lease.Key).Scan(&interrupted)
	return interrupted, lostIfMissing(err)
}

// sleep waits for d, and reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
