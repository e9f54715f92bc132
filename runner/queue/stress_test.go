package queue

import (
	"context"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
)

// Each waker waits until its change has been seen, so that no later wake can
// hide a lost one.
func TestNoWakeIsLostAndNoKeyIsShared(t *testing.T) {
	t.Parallel()
	databases.EachURL(t, func(t *testing.T, url string) {
		const keys, wakersPerKey, rounds = 3, 3, 15
		db := databases.Open(t, url)
		var holders [keys]atomic.Int32
		var runs atomic.Int64
		work := func(ctx context.Context, lease *Lease) (Next, error) {
			key, _ := strconv.Atoi(lease.Key)
			if holders[key].Add(1) > 1 {
				t.Errorf("key %d has two workers", key)
			}
			defer holders[key].Add(-1)
			err := db.Write(ctx, func(tx *database.Tx) error {
				if err := lease.Fence(ctx, tx); err != nil {
					return err
				}
				_, err := tx.ExecContext(ctx, `DELETE FROM letters WHERE key = $1`, lease.Key)
				return err
			})
			return []Next{{}, {At: later(), Lane: "a"}, {At: later(), Lane: "b"}}[runs.Add(1)%3], err
		}
		nodes := []*node{newNode(t, db, 4, Options{}, work)}
		if db.Shared() {
			nodes = append(nodes, newNode(t, databases.Open(t, url), 4, Options{}, work))
		}
		nodes[0].write(func(ctx context.Context, tx *database.Tx) error {
			_, err := tx.ExecContext(ctx, `CREATE TABLE letters (key TEXT, waker BIGINT)`)
			return err
		})
		for _, n := range nodes {
			n.start()
		}

		var wakers conc.WaitGroup
		for waker := range keys * wakersPerKey {
			wakers.Go(func() {
				n, key := nodes[waker%len(nodes)], strconv.Itoa(waker%keys)
				for range rounds {
					n.write(func(ctx context.Context, tx *database.Tx) error {
						if _, err := tx.ExecContext(ctx, `INSERT INTO letters VALUES ($1, $2)`, key, waker); err != nil {
							return err
						}
						return n.Wake(ctx, tx, "a", key)
					})
					n.await(`letters WHERE waker = `+strconv.Itoa(waker), 0)
				}
			})
		}
		wakers.Wait()
		nodes[0].await(`river_job`, 0)
	})
}

// benchmarkWake times from before the waking transaction to the worker's start,
// for wakes that follow each other at once.
func benchmarkWake(b *testing.B, url func(testing.TB) string) {
	for _, parked := range []int{0, 10_000} {
		b.Run("parked="+strconv.Itoa(parked), func(b *testing.B) {
			started := make(chan time.Time, 1)
			n := newNode(b, databases.Open(b, url(b)), 4, Options{}, func(context.Context, *Lease) (Next, error) {
				started <- time.Now()
				return Next{}, nil
			})
			n.park(parked)
			n.start()
			var latencies []time.Duration
			for b.Loop() {
				begin := time.Now()
				n.wakeNow("a", strconv.Itoa(len(latencies)))
				latencies = append(latencies, receive(b, started).Sub(begin))
			}
			slices.Sort(latencies)
			b.ReportMetric(float64(latencies[len(latencies)/2].Microseconds()), "median-µs")
			b.ReportMetric(float64(latencies[len(latencies)*99/100].Microseconds()), "p99-µs")
		})
	}
}

func BenchmarkWakeSQLite(b *testing.B) {
	benchmarkWake(b, func(testing.TB) string { return "" })
}
