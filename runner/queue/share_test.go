package queue

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
)

// byInitial makes a key's first letter its party, in lane "a".
func (n *node) byInitial() *node {
	lane := n.options.Lanes["a"]
	lane.Party = func(_ context.Context, _ *database.Tx, key string) (string, error) { return key[:1], nil }
	n.options.Lanes["a"] = lane
	return n
}

func TestPartiesTakeTurns(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		n := newNode(t, db, 1, Options{}, nil).byInitial()
		n.wakeNow("a", "x1", "x2", "x3", "x4", "y1", "y2", "z1")
		n.start()
		for _, key := range []string{"x1", "y1", "z1", "x2", "y2", "x3", "x4"} {
			n.expect("a", key).finish(Next{})
		}
		n.awaitEmpty()
	})
}

func TestLongRunsDoNotWinAPartyEveryWorker(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		n := newNode(t, db, 2, Options{}, nil).byInitial()
		n.wakeNow("a", "x1")
		n.start()
		n.expect("a", "x1")
		n.wakeNow("a", "y1")
		running := n.expect("a", "y1")
		n.wakeNow("a", "x2", "y2", "y3")
		for _, key := range []string{"y2", "y3", "x2"} {
			running.finish(Next{})
			running = n.expect("a", key)
		}
	})
}

func TestLimitLeavesKeysWaiting(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		n := newNode(t, db, 3, Options{}, nil)
		var limit, asked atomic.Int64
		limit.Store(1)
		lane := n.options.Lanes["a"]
		lane.Limit = func() int {
			asked.Add(1)
			return int(limit.Load())
		}
		n.options.Lanes["a"] = lane
		n.wakeNow("a", "first", "second", "third")
		n.start()
		n.expect("a", "first")

		// Once the lane has asked twice more, a whole fetch has passed.
		announce := func(ctx context.Context, tx *database.Tx) error { return n.driver.announce(ctx, tx, "a") }
		for until, deadline := asked.Load()+2, time.Now().Add(patience); asked.Load() < until && time.Now().Before(deadline); {
			n.write(announce)
		}
		n.await(`river_job WHERE state = 'available'`, 2)

		limit.Store(3)
		n.write(announce)
		n.await(`queue_keys WHERE state = 'running'`, 3)
	})
}

func TestOneNodeDoesAChoreForAll(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		var runs int
		var outcome error
		chore := func(context.Context) error {
			runs++
			return outcome
		}
		call := func(why string, node func(context.Context) error, wanted bool) {
			t.Helper()
			before := runs
			err := node(t.Context())
			if ran := runs > before; ran != (wanted || !db.Shared()) || ran && !errors.Is(err, outcome) || !ran && err != nil {
				t.Errorf("%s: ran is %t, with error %v", why, ran, err)
			}
		}
		one, other := InTurn(db, "list", time.Hour, chore), InTurn(db, "list", time.Hour, chore)
		call("at start", one, true)
		call("at the other's start", other, true)
		call("within the pause", one, false)

		newNode(t, db, 0, Options{}, nil).write(func(ctx context.Context, tx *database.Tx) error {
			_, err := tx.ExecContext(ctx, `UPDATE chores SET begun_at = begun_at - $1`, time.Hour.Microseconds())
			return err
		})
		outcome = errors.New("no answer")
		call("after the pause", one, true)
		call("after the other's turn", other, false)
		outcome = nil
		call("after a failure", one, true)
		call("after making it good", one, false)
	})
}
