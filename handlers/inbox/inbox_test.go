package inbox

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/queue"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAStreamKeepsItsOrderThroughFailures(t *testing.T) {
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		var running conc.WaitGroup
		defer running.Wait()
		defer cancel()

		handled := make(chan string, 100)
		in := New(db, func(_ context.Context, m Message) (Outcome, error) {
			handled <- fmt.Sprint(m.GUID, " ", m.LastTry)
			switch m.GUID {
			case "flaky":
				return Outcome{}, failure.New(failure.Transient, "Not now.", "")
			case "refused":
				return Outcome{}, failure.New(failure.User, "No.", "")
			case "panics":
				panic("private detail")
			}
			return Outcome{State: Done, TaskID: "task"}, nil
		}, []time.Duration{time.Millisecond, time.Millisecond})
		q, err := queue.New(db, queue.Options{Lanes: map[queue.Lane]queue.LaneConfig{Lane: {Workers: 4, Work: in.Work}}})
		check(t, err)
		store := func(guids ...string) {
			for _, guid := range guids {
				check(t, in.Store(ctx, q, "issue", Message{GUID: guid, Event: "issues", Payload: []byte("{}"), ReceivedAt: time.Now()}))
			}
		}
		expect := func(want ...string) {
			t.Helper()
			for _, next := range want {
				select {
				case got := <-handled:
					if got != next {
						t.Fatalf("handled %q, want %q", got, next)
					}
				case <-ctx.Done():
					t.Fatalf("%q was not handled", next)
				}
			}
		}

		store("good", "flaky", "good", "refused", "panics", "last")
		check(t, in.Prune(ctx, time.Now().Add(time.Hour))) // spares what is pending
		running.Go(func() { _ = q.Run(ctx) })
		expect("good false", "flaky false", "flaky false", "flaky true", "refused false", "panics false", "last false")
		for guid, want := range map[string]Outcome{
			"good":   {State: Done, TaskID: "task"},
			"flaky":  {State: Failed, Reason: "Not now."},
			"panics": {State: Failed, Reason: "The server met an unexpected error."},
		} {
			got, err := in.Find(ctx, guid)
			check(t, err)
			if diff := cmp.Diff(want, got.Outcome); diff != "" {
				t.Errorf("%s (-want +got):\n%s", guid, diff)
			}
		}

		store("good", "refused") // only one that failed is tried again
		expect("refused false")

		check(t, in.Prune(ctx, time.Now()))
		if _, err := in.Find(ctx, "good"); !errors.Is(err, ErrNotFound) {
			t.Errorf("a pruned delivery: %v", err)
		}
	})
}

type brokenQueue struct{}

func (brokenQueue) Wake(context.Context, *database.Tx, queue.Lane, string) error {
	return errors.New("no wake")
}

func TestNothingIsStoredWithoutItsWake(t *testing.T) {
	t.Parallel()
	in := New(databases.Open(t, ""), nil, nil)
	if err := in.Store(t.Context(), brokenQueue{}, "issue", Message{GUID: "a", Payload: []byte("{}")}); err == nil {
		t.Error("Store succeeded")
	}
	if _, err := in.Find(t.Context(), "a"); !errors.Is(err, ErrNotFound) {
		t.Errorf("Find: %v", err)
	}
}

func TestOnlyTheLatestNotesAreKept(t *testing.T) {
	t.Parallel()
	in := New(databases.Open(t, ""), nil, nil)
	for i := range ringSize + 1 {
		in.Note(Message{GUID: fmt.Sprint(i)}, Outcome{})
	}
	for guid, want := range map[string]error{"0": ErrNotFound, "1": nil, fmt.Sprint(ringSize): nil, "": ErrNotFound, "\x00": ErrNotFound} {
		if _, err := in.Find(t.Context(), guid); !errors.Is(err, want) {
			t.Errorf("Find(%q): %v, want %v", guid, err, want)
		}
	}
}

func TestWaitingDeliveriesShareATransaction(t *testing.T) {
	t.Parallel()
	const followers = 3
	refused := errors.New("refused")
	for _, want := range []error{nil, refused} {
		g, seen := group{db: databases.Open(t, "")}, map[*database.Tx]int{}
		apply := func(_ context.Context, tx *database.Tx) error {
			if seen[tx]++; seen[tx] > followers {
				return want
			}
			return nil
		}
		b, _ := g.join(change{"first", apply})
		for range followers {
			if joined, first := g.join(change{"later", apply}); first || joined != b {
				t.Fatal("a delivery did not join the waiting batch")
			}
		}
		hungUp, cancel := context.WithCancel(t.Context())
		cancel()
		g.commit(hungUp, b)
		if <-b.done; !errors.Is(b.err, want) || len(seen) != 1 {
			t.Errorf("got %v from %d transactions, want %v from one", b.err, len(seen), want)
		}
		if _, first := g.join(change{"late", apply}); !first {
			t.Error("a delivery joined a batch that had ended")
		}
	}
}
