package checks

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// TestMain fixes the seed, which -rapid.seed still overrides.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// history is a commit's CI as GitHub holds it after each event.
type history struct {
	states []Snapshot
	names  []string
	failed []string // the checks that end badly
}

// drawHistory plays workflows side by side. Each creates its jobs one after
// another, with gaps between them, and a job may be run again before its run
// ends. Workflows share job names.
func drawHistory(t *rapid.T) history {
	var h history
	var now Snapshot
	var scripts [][]func()
	var lastID int64
	for w := range rapid.IntRange(1, 3).Draw(t, "workflows") {
		id, conclusion := int64(w+1), Success
		now.Runs = append(now.Runs, run(id, Pending))
		var script []func()
		for j := range rapid.IntRange(1, 3).Draw(t, "jobs") {
			name := fmt.Sprint("job ", j)
			attempts := rapid.SliceOfN(rapid.SampledFrom([]State{Success, Success, Success, Failure}), 1, 2).Draw(t, "attempts")
			if attempts[0] == Success {
				attempts = attempts[:1]
			}
			for _, end := range attempts {
				var at int
				script = append(script,
					func() { lastID++; at, now.Checks = len(now.Checks), append(now.Checks, job(id, lastID, name, Pending)) },
					func() { now.Checks[at].State = end },
				)
			}
			h.names = append(h.names, name)
			if attempts[len(attempts)-1] == Failure {
				h.failed, conclusion = append(h.failed, name), Failure
			}
		}
		scripts = append(scripts, append(script, func() { now.Runs[w].State = conclusion }))
	}
	for len(scripts) > 0 {
		next := rapid.IntRange(0, len(scripts)-1).Draw(t, "next")
		scripts[next][0]()
		if scripts[next] = scripts[next][1:]; len(scripts[next]) == 0 {
			scripts = slices.Delete(scripts, next, next+1)
		}
		h.states = append(h.states, Snapshot{slices.Clone(now.Checks), slices.Clone(now.Runs)})
	}
	slices.Sort(h.failed)
	return h
}

// A watcher acts on the first verdict that is not Running. Whichever events
// wake it, however late and however often, that must be the true one.
func TestAnyDeliveryOfEventsGivesTheSameVerdict(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		h := drawHistory(t)
		last := len(h.states) - 1
		policy := Policy{Grace: rapid.SampledFrom([]time.Duration{0, grace}).Draw(t, "grace"), Timeout: timeout}
		if rapid.Bool().Draw(t, "base has checks") {
			policy.Expected = h.names[:1]
		}

		// Each event arrives never, once or twice, at any later moment.
		var wakes []int
		for event := range h.states {
			wakes = append(wakes, rapid.SliceOfN(rapid.IntRange(event, last), 0, 2).Draw(t, "deliveries")...)
		}
		slices.Sort(wakes)

		read := func(moment int, after time.Duration) Verdict {
			s := h.states[moment]
			repeated := slices.Concat(s.Checks, s.Checks[:len(s.Checks)/2]) // as when pages shift
			s = Snapshot{rapid.Permutation(repeated).Draw(t, "checks"), rapid.Permutation(s.Runs).Draw(t, "runs")}
			return Judge(s, policy, pushed, pushed.Add(after))
		}
		got := Verdict{Outcome: Running}
		for _, moment := range wakes {
			if got = read(moment, time.Duration(moment)*time.Second); got.Outcome != Running {
				break
			}
		}
		if got.Outcome == Running {
			got = read(last, 2*grace) // the slow poll
		}

		if diff := cmp.Diff(Judge(h.states[last], policy, pushed, pushed.Add(2*grace)), got); diff != "" {
			t.Fatalf("verdict (-at the end +acted on):\n%s", diff)
		}
		want, failed := Green, []string(nil)
		if len(h.failed) > 0 {
			want = Red
		}
		for _, c := range got.Failed {
			failed = append(failed, c.Name)
		}
		if got.Outcome != want || !slices.Equal(failed, h.failed) {
			t.Fatalf("got %s with failures %q, want %s with %q", got.Outcome, failed, want, h.failed)
		}
	})
}
