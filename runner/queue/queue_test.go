package queue

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
)

// eachRunning runs test on a running node of each kind of database.
func eachRunning(t *testing.T, workers int, test func(*testing.T, *node)) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		n := newNode(t, db, workers, Options{}, nil)
		n.start()
		test(t, n)
	})
}

func TestWakesBeforeRunAreServedOldestFirst(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		n := newNode(t, db, 1, Options{}, nil)
		n.wakeNow("a", "z", "x", "z", "y")
		n.wakeAt("timed", time.Now().Add(20*time.Millisecond))
		n.start()
		for _, key := range []string{"z", "x", "y", "timed"} {
			n.expect("a", key).finish(Next{})
		}
		n.awaitEmpty()
	})
}

func TestRolledBackWakeIsNoWake(t *testing.T) {
	eachRunning(t, 1, func(t *testing.T, n *node) {
		err := n.db.Write(t.Context(), func(tx *database.Tx) error {
			return errors.Join(n.Wake(t.Context(), tx, "a", "lost"), n.Wake(t.Context(), tx, "typo", "lost"))
		})
		if err == nil || !strings.Contains(err.Error(), `unknown lane "typo"`) {
			t.Errorf("Wake = %v, want an unknown lane", err)
		}
		n.awaitEmpty()
	})
}

func TestWakesDuringARunShareOneMore(t *testing.T) {
	eachRunning(t, 4, func(_ *testing.T, n *node) {
		n.wakeNow("a", "k")
		r := n.expect("a", "k")
		n.wakeNow("b", "k", "k")
		r.finish(Next{At: later()})

		// A key that was forgotten goes where the wake says.
		r = n.expect("a", "k")
		n.wakeNow("b", "k", "k")
		r.finish(Next{})
		n.expect("b", "k").finish(Next{})
		n.awaitEmpty()
	})
}

func TestLaneChange(t *testing.T) {
	eachRunning(t, 1, func(_ *testing.T, n *node) {
		n.wakeNow("a", "k")
		n.expect("a", "k").finish(Next{At: time.Now(), Lane: "b"})
		n.expect("b", "k").finish(Next{Lane: "a"})
		n.expect("a", "k").finish(Next{At: later(), Lane: "b"})
		n.awaitParked(1)
		n.await(`river_job`, 0)
		n.wakeNow("a", "k")
		n.expect("b", "k").finish(Next{})
		n.awaitEmpty()
	})
}

func TestTimers(t *testing.T) {
	eachRunning(t, 1, func(t *testing.T, n *node) {
		soon := func() time.Time { return time.Now().Add(50 * time.Millisecond) }
		expectFrom := func(at time.Time) *run {
			t.Helper()
			r := n.expect("a", "k")
			if early := time.Until(at); early > 0 {
				t.Errorf("ran %v early", early)
			}
			return r
		}

		n.wakeAt("k", later())
		at := soon()
		n.wakeAt("k", at)
		r := expectFrom(at)

		at = soon()
		r.finish(Next{At: at})
		r = expectFrom(at)

		for _, next := range []Next{{}, {At: later()}} {
			at = soon()
			n.wakeAt("k", at)
			n.wakeAt("k", later())
			r.finish(next)
			r = expectFrom(at)
		}
		r.finish(Next{})
		n.awaitEmpty()
	})
}

func TestManyKeysFallDueTogether(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		const keys = 2*dueBatch + 1
		ran := make(chan string, keys)
		n := newNode(t, db, 8, Options{}, func(_ context.Context, lease *Lease) (Next, error) {
			ran <- lease.Key
			return Next{}, nil
		})
		n.park(keys)
		n.await(`river_job`, 0)
		n.write(func(ctx context.Context, tx *database.Tx) error {
			_, err := tx.ExecContext(ctx, `UPDATE queue_keys SET due_at = 0`)
			return err
		})
		n.start()
		n.awaitEmpty()
		if len(ran) != keys {
			t.Errorf("%d runs, want %d", len(ran), keys)
		}
	})
}

func (n *node) park(keys int) {
	n.write(func(ctx context.Context, tx *database.Tx) error {
		for i := range keys {
			if err := n.WakeAt(ctx, tx, "a", "parked"+strconv.Itoa(i), later()); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestLaneLimit(t *testing.T) {
	eachRunning(t, 2, func(_ *testing.T, n *node) {
		n.wakeNow("a", "1")
		first := n.expect("a", "1")
		n.wakeNow("a", "2", "3", "4")
		n.expect("a", "2")

		// A full lane holds up no other.
		n.wakeNow("b", "other")
		n.expect("b", "other").finish(Next{})
		n.await(`river_job WHERE state = 'available'`, 2)

		first.finish(Next{})
		n.expect("a", "3")
		n.await(`river_job WHERE state = 'available'`, 1)
	})
}

func TestFailedRunsAreRetried(t *testing.T) {
	eachRunning(t, 1, func(_ *testing.T, n *node) {
		n.wakeNow("a", "k")
		n.expect("a", "k").end <- func() (Next, error) { panic("broken worker") }
		n.expect("a", "k").finish(Next{Lane: "typo"})
		r := n.expect("a", "k")
		n.await(`queue_keys WHERE failures = 2`, 1)

		r.fail(&failure.Error{Kind: failure.Transient, Cause: "Slow down.", RetryAfter: 2 * time.Hour})
		n.await(`queue_keys WHERE state = 'parked' AND due_at > `+strconv.FormatInt(later().UnixMicro(), 10), 1)
		n.wakeNow("a", "k")
		n.expect("a", "k").finish(Next{At: later()})
		n.await(`queue_keys WHERE failures = 0`, 1)
	})
}

func TestBackoff(t *testing.T) {
	t.Parallel()
	for failures, want := range map[int]time.Duration{0: firstBackoff, 2: time.Second, 8: time.Minute, 1000: time.Minute} {
		if got := backoff(failures); got != want {
			t.Errorf("backoff(%d) = %v, want %v", failures, got, want)
		}
	}
}

func TestInterrupt(t *testing.T) {
	eachRunning(t, 1, func(t *testing.T, n *node) {
		n.interrupt("unknown")
		n.wakeNow("a", "k", "waiting")
		r := n.expect("a", "k")
		n.interrupt("waiting")
		n.interrupt("k")
		if r.ctx.Err() == nil {
			t.Error("the commit did not end the context")
		}
		wantEnded(t, r, ErrInterrupted)
		if err := n.fence(r); err != nil {
			t.Errorf("Fence after an interrupt = %v", err)
		}
		r.fail(r.ctx.Err())

		for _, key := range []string{"k", "waiting"} {
			r = n.expect("a", key)
			n.await(`queue_keys WHERE interrupted OR failures > 0`, 0)
			if err := r.ctx.Err(); err != nil {
				t.Errorf("%s began with %v", key, err)
			}
			r.finish(Next{})
		}
		n.awaitEmpty()
	})
}

func TestLeaseEndsWithItsRun(t *testing.T) {
	eachRunning(t, 1, func(t *testing.T, n *node) {
		n.wakeNow("a", "k")
		old := n.expect("a", "k")
		old.finish(Next{})
		n.awaitEmpty()

		n.wakeNow("a", "k")
		current := n.expect("a", "k")
		if err := n.fence(old); !errors.Is(err, ErrLeaseLost) {
			t.Errorf("old Fence = %v, want ErrLeaseLost", err)
		}
		if err := n.fence(current); err != nil {
			t.Errorf("current Fence = %v", err)
		}
	})
}

func TestShutdownLetsWorkersFinish(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		n := newNode(t, db, 2, Options{Grace: time.Hour}, nil)
		shutDown, wait := n.start()
		n.wakeNow("a", "k")
		r := n.expect("a", "k")
		if r.Draining() {
			t.Error("draining before shutdown")
		}

		shutDown()
		n.wakeNow("a", "late")
		if !r.Draining() || r.ctx.Err() != nil {
			t.Errorf("draining = %t with context error %v, want true and none", r.Draining(), r.ctx.Err())
		}
		r.finish(Next{})
		wait()
		if len(n.runs) > 0 {
			t.Fatal("a run began during shutdown")
		}

		n.start()
		n.expect("a", "late").finish(Next{})
		n.awaitEmpty()
	})
}

func TestWorkCutOffByShutdownGoesFirst(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		n := newNode(t, db, 1, Options{Grace: time.Millisecond}, nil)
		shutDown, wait := n.start()
		n.wakeNow("a", "k", "waiting")
		r := n.expect("a", "k")
		shutDown()
		wantEnded(t, r, ErrShutdown)
		r.finish(Next{})
		wait()

		n = newNode(t, db, 1, Options{}, nil)
		n.start()
		n.expect("a", "k").finish(Next{})
		n.expect("a", "waiting").finish(Next{})
		n.awaitEmpty()
	})
}

func TestContact(t *testing.T) {
	t.Parallel()
	var seen contact
	for _, step := range []struct{ now, wantSince int64 }{{100, 100}, {101, 100}, {106, 100}, {112, 112}, {113, 112}} {
		if seen = seen.extend(time.Unix(step.now, 0), 5*time.Second); seen.since.Unix() != step.wantSince {
			t.Errorf("at %d: in contact since %d, want %d", step.now, seen.since.Unix(), step.wantSince)
		}
	}
}
