package store_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// awkward is text that a database could refuse or misread.
const awkward = "it's $1 é\x00"

// fixture is a store that holds the queued task "a", on issue 7 of repository 1.
type fixture struct {
	*store.Store
	t *testing.T
	a *task.Task
}

func onEachDatabase(t *testing.T, test func(*testing.T, fixture)) {
	t.Helper()
	t.Parallel()
	databases.Each(t, func(t *testing.T, db *database.DB) {
		f := fixture{store.New(db), t, newTask("a", task.Change, 1, 7)}
		f.save(f.a)
		test(t, f)
	})
}

func newTask(id string, kind task.Kind, repo int64, issue int) *task.Task {
	return task.New(id, task.Request{
		Kind: kind, Order: task.Order{Key: id, Text: awkward}, Subject: task.Subject{Number: issue},
		Targets: []task.Location{{GitHub: task.Repo{ID: repo, Installation: repo + 1}}},
	}, noon)
}

func (f fixture) write(change func(store.Tx) error) {
	f.t.Helper()
	if err := f.Write(f.t.Context(), change); err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) save(t *task.Task) {
	f.t.Helper()
	f.write(func(tx store.Tx) error { return tx.Save(f.t.Context(), t) })
}

// reads returns a check of a query's results.
func reads[T any](t *testing.T, want T) func(T, error) {
	return func(got T, err error) {
		t.Helper()
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("error %v (-want +got):\n%s", err, diff)
		}
	}
}

func TestAStaleTaskIsNotSaved(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, f fixture) {
		ctx := t.Context()
		stopped := f.a.After(task.Stop("Stopped."), noon)
		f.save(stopped)
		err := f.Write(ctx, func(tx store.Tx) error {
			return errors.Join(tx.PutArtifact(ctx, "a", store.Brief, []byte("late")), tx.Save(ctx, f.a))
		})
		if !errors.Is(err, store.ErrStale) {
			t.Errorf("got %v, want ErrStale", err)
		}
		reads(t, stopped)(f.Task(ctx, "a"))
		if _, err := f.Artifact(ctx, "a", store.Brief); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("the artifact of the refused write: got %v, want ErrNotFound", err)
		}
	})
}

func TestSelectors(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, f fixture) {
		const large = 1 << 40
		f.a.Primary().Pull.Number, f.a.Primary().Head = 8, "abc"
		f.save(f.a)
		ended := newTask("b", task.Ask, 1, 7).After(task.Stop(""), noon)
		ended.Primary().Head = "def"
		f.save(ended)
		f.save(newTask("c", task.Change, large, 7))

		for sel, want := range map[task.Selector]string{
			{}:                                 "cba",
			{ID: "b"}:                          "b",
			{Kind: task.Change}:                "ca",
			{Installation: large + 1}:          "c",
			{Repo: 1}:                          "ba",
			{Repo: 1, Number: 7}:               "ba",
			{Repo: 1, Number: 8}:               "a",
			{Repo: large, Number: 8}:           "",
			{Repo: 1, Head: "def"}:             "b",
			{Repo: 1, Number: 7, Active: true}: "a",
		} {
			tasks, err := f.Tasks(t.Context(), sel, store.All)
			var got strings.Builder
			for _, found := range tasks {
				got.WriteString(found.ID)
			}
			if err != nil || got.String() != want {
				t.Errorf("%+v: got %q and %v, want %q", sel, got.String(), err, want)
			}
		}
		reads(t, true)(f.Watching(t.Context(), 1, "abc"))
		reads(t, false)(f.Watching(t.Context(), 1, "def"))
	})
}

func TestOrdersJoinInTurn(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, f fixture) {
		ctx := t.Context()
		later := []task.Order{{Key: "z", Text: awkward}, {Key: "y"}}
		f.write(func(tx store.Tx) error {
			return errors.Join(tx.AddOrder(ctx, "a", f.a.Orders[0]), tx.AddOrder(ctx, "a", later[0]), tx.AddRetry(ctx, "a", "retry"), tx.AddOrder(ctx, "a", later[1]))
		})
		reads(t, later)(f.Joined(ctx, f.a))
		reads(t, task.Receipt{TaskID: "a"})(f.Receipt(ctx, "a"))
		reads(t, task.Receipt{TaskID: "a"})(f.Receipt(ctx, "retry"))
		reads(t, task.Receipt{TaskID: "a", Joined: true})(f.Receipt(ctx, "z"))
		if f.Write(ctx, func(tx store.Tx) error { return tx.AddOrder(ctx, "a", later[0]) }) == nil {
			t.Error("an order's key was accepted twice")
		}
	})
}

func TestWhatBelongsToATask(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, f fixture) {
		ctx := t.Context()
		changed, pack := f.Changed(), []byte("\x00\xff")
		post := store.Post{Slot: "comment", GitHubID: 1 << 40, Digest: "new", At: noon}
		call := gateway.Usage{Input: 1 << 31, CachedInput: 2, Output: 3}
		f.write(func(tx store.Tx) error {
			return errors.Join(
				tx.PutArtifact(ctx, "a", store.Pack(0), []byte("old")), tx.PutArtifact(ctx, "a", store.Pack(0), pack),
				tx.PutPost(ctx, "a", store.Post{Slot: "comment", Digest: "old"}), tx.PutPost(ctx, "a", post),
				tx.AddEvents(ctx, "a", []store.Event{{Kind: store.Command}, {At: noon, Kind: store.Output, Text: "\x00 \xff", ExitCode: 1}, {Kind: store.Command}}),
				tx.AddUsage(ctx, f.a, "m", call, noon), tx.AddUsage(ctx, f.a, "m", call, noon), tx.AddUsage(ctx, f.a, "m", call, noon.AddDate(0, 0, 1)),
				tx.SetReported(ctx, "a", 1))
		})
		reads(t, pack)(f.Artifact(ctx, "a", store.Pack(0)))
		reads(t, []store.Post{post})(f.Posts(ctx, "a"))
		reads(t, []store.Event{{Seq: 2, At: noon, Kind: store.Output, Text: "\uFFFD \uFFFD", ExitCode: 1}})(f.Events(ctx, "a", 1, 1))
		reads(t, 2)(f.CountEvents(ctx, "a", store.Command))
		reads(t, gateway.Usage{Input: 3 << 31, CachedInput: 6, Output: 9})(f.Usage(ctx, "a"))
		reads(t, int64(1))(f.Reported(ctx, "a"))
		select {
		case <-changed:
		default:
			t.Error("the write was not announced")
		}
	})
}

func TestPruneTakesOnlyTasksThatEndedLongAgo(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, f fixture) {
		ctx := t.Context()
		recent := newTask("c", task.Change, 1, 9).After(task.Stop(""), noon.Add(time.Hour))
		f.save(recent)
		f.save(newTask("b", task.Change, 1, 8).After(task.Stop(""), noon))
		f.write(func(tx store.Tx) error {
			return errors.Join(tx.PutArtifact(ctx, "b", store.Brief, []byte("brief")), tx.AddEvents(ctx, "b", []store.Event{{Kind: store.Command}}),
				tx.Prune(ctx, noon.Add(time.Minute)))
		})
		reads(t, []*task.Task{recent, f.a})(f.Tasks(ctx, task.Selector{}, store.All))
		reads(t, 0)(f.CountEvents(ctx, "b", store.Command))
		if _, err := f.Artifact(ctx, "b", store.Brief); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("the pruned task's artifact: got %v, want ErrNotFound", err)
		}
	})
}

func TestTranscriptSizeIsInBytes(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, f fixture) {
		ctx := t.Context()
		reads(t, uint64(0))(f.TranscriptSize(ctx, "a", 10))
		f.write(func(tx store.Tx) error { return tx.AddEvents(ctx, "a", []store.Event{{Text: "é"}, {}}) })
		reads(t, uint64(22))(f.TranscriptSize(ctx, "a", 10))
	})
}
