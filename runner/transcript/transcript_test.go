package transcript_test

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/transcript"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/databases"
)

const secret = "correct-horse-battery"

// record returns what is kept of some texts, which come after the context has ended.
func record(t *testing.T, limit uint64, texts ...string) []store.Event {
	t.Helper()
	return recordRuns(t, limit, texts)
}

// recordRuns is record with a Writer for each list of texts.
func recordRuns(t *testing.T, limit uint64, runs ...[]string) []store.Event {
	t.Helper()
	t.Parallel()
	s := store.New(databases.Open(t, ""))
	err := s.Write(t.Context(), func(tx store.Tx) error {
		return tx.Save(t.Context(), task.New("a", task.Request{Targets: []task.Location{{}}}, time.Now()))
	})
	check.OK(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, texts := range runs {
		w := transcript.Open(ctx, transcript.Options{Store: s, TaskID: "a", Limit: limit, Redact: strings.NewReplacer(secret, "***").Replace})
		for _, text := range texts {
			w.Add(store.Output, text, 0)
		}
		w.Close()
	}
	events, err := s.Events(t.Context(), "a", 0, store.All)
	if err != nil || len(events) == 0 {
		t.Fatalf("got %d events and %v", len(events), err)
	}
	return events
}

func TestEveryEventIsKeptInOrder(t *testing.T) {
	texts := make([]string, 700)
	for i := range texts {
		texts[i] = strconv.Itoa(i)
	}
	events := record(t, 1<<20, texts...)
	if len(events) != len(texts) {
		t.Fatalf("got %d events, want %d", len(events), len(texts))
	}
	for i, event := range events {
		if event.Text != texts[i] {
			t.Fatalf("event %d is %q", i, event.Text)
		}
	}
}

func TestCuttingLeavesNoPartOfASecret(t *testing.T) {
	text := record(t, 1<<20, strings.Repeat("x", 32<<10-10)+secret+strings.Repeat("x", 1<<20))[0].Text
	if len(text) > 32<<10 || strings.Contains(text, secret[:4]) || !strings.Contains(text, "***") {
		t.Errorf("got %d bytes that end in %q", len(text), text[len(text)-30:])
	}
}

func TestEvenEmptyEventsReachTheLimit(t *testing.T) {
	events := record(t, 1<<10, make([]string, 5000)...)
	if last := events[len(events)-1]; len(events) > 20 || last.Kind != store.Notice || !strings.Contains(last.Text, "1.0 KiB") {
		t.Errorf("got %d events that end in %+v, want a few and a notice", len(events), last)
	}
}

func TestLimitHoldsForAllRunsOfATask(t *testing.T) {
	run := []string{strings.Repeat("é", 200)}
	events := recordRuns(t, 1<<10, run, run, run, run, run)
	if len(events) != 3 || events[1].Text != run[0] || events[2].Kind != store.Notice {
		t.Errorf("got %+v, want two texts and a notice", events)
	}
}
