// Package checks decides what CI says about one commit.
//
// Events are only cues. The caller reads a [Snapshot] of the commit and
// [Judge] turns it into a [Verdict], so the order, repetition or loss of
// events cannot change the answer. Nothing announces that CI has finished:
// Judge infers it from the required checks, the workflow runs, the names that
// earlier commits reported, and, failing those, a grace period.
//
// [Excerpt] cuts a job's log down to the part that explains its failure.
package checks

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// State is where a check or a workflow run stands.
type State string

// The states. The last three are the ways to fail.
const (
	Pending     State = "pending"
	Unapproved  State = "unapproved" // a person must let it start
	Success     State = "success"    // also neutral and skipped
	Failure     State = "failure"
	Cancelled   State = "cancelled"
	Interrupted State = "interrupted" // it could not start, went stale or lost its runner
)

func (s State) failed() bool   { return s == Failure || s == Cancelled || s == Interrupted }
func (s State) finished() bool { return s == Success || s.failed() }

// Source is the way in which a result was reported.
type Source string

// The sources.
const (
	CheckRun     Source = ""         // a check run of any App but Actions
	Job          Source = "job"      // an Actions job, which has a log and can be re-run
	CommitStatus Source = "status"   // a commit status
	WholeRun     Source = "workflow" // a workflow run that has no job to speak for it
)

// Check is one result on a commit.
type Check struct {
	Name   string `json:"name"`
	ID     int64  `json:"id"` // a later result has a greater ID
	AppID  int64  `json:"app_id,omitempty"`
	State  State  `json:"state"`
	URL    string `json:"url,omitempty"`
	Source Source `json:"source,omitempty"`
	Suite  int64  `json:"suite,omitempty"`
	// Run and Workflow are the workflow run of a job and its workflow, if known.
	Run      int64 `json:"run,omitempty"`
	Workflow int64 `json:"workflow,omitempty"`
	// Summary is a check run's title or a status's description.
	Summary string    `json:"summary,omitempty"`
	Started time.Time `json:"started,omitzero"`
}

// Failed reports whether the check ended without passing.
func (c Check) Failed() bool { return c.State.failed() }

// Infrastructure reports whether the check failed without judging the code.
func (c Check) Infrastructure() bool { return c.State == Cancelled || c.State == Interrupted }

// Run is a run of an Actions workflow. It exists before its jobs do, and so
// tells that more checks are to come.
type Run struct {
	ID       int64
	Workflow int64
	Event    string // one workflow may run on a commit for both push and pull_request
	Name     string
	State    State
	URL      string
	Started  time.Time
}

// Snapshot is what has been reported on one commit, in any order. It may hold
// results that later ones have replaced.
type Snapshot struct {
	Checks []Check
	Runs   []Run
}

// Names returns the sorted names of the checks, for [Policy.Expected].
func (s Snapshot) Names() []string {
	var names []string
	for _, c := range s.current().Checks {
		names = append(names, c.Name)
	}
	return slices.Compact(names)
}

// Fails reports whether a check of another commit finds fault with this one
// too. It tells same-named jobs of different
// workflows apart.
func (s Snapshot) Fails(other Check) bool {
	return slices.ContainsFunc(s.current().Checks, func(c Check) bool { return c.State == Failure && c.sameAs(other) })
}

// Awaits reports whether a check of another commit is under way on this one.
func (s Snapshot) Awaits(other Check) bool {
	return slices.ContainsFunc(s.current().Checks, func(c Check) bool { return c.State == Pending && c.sameAs(other) })
}

func (c Check) sameAs(other Check) bool {
	return c.AppID == other.AppID && c.Workflow == other.Workflow && strings.EqualFold(c.Name, other.Name)
}

// current drops whatever has been replaced and sorts the rest by name. A new
// run of a workflow replaces the earlier run with all its jobs; within a
// suite, a result replaces earlier ones of its name.
func (s Snapshot) current() Snapshot {
	type trigger struct {
		workflow int64
		event    string
	}
	runs := map[trigger]Run{}
	for _, r := range s.Runs {
		if key := (trigger{r.Workflow, r.Event}); r.ID >= runs[key].ID {
			runs[key] = r
		}
	}
	replaced := map[int64]bool{}
	for _, r := range s.Runs {
		replaced[r.ID] = runs[trigger{r.Workflow, r.Event}].ID != r.ID
	}

	type identity struct {
		source     Source
		app, suite int64
		name       string
	}
	latest := map[identity]Check{}
	for _, c := range s.Checks {
		key := identity{c.Source, c.AppID, c.Suite, c.Name}
		if c.Source == CommitStatus {
			key.name = strings.ToLower(c.Name)
		}
		if !replaced[c.Run] && c.ID >= latest[key].ID {
			latest[key] = c
		}
	}
	return Snapshot{
		Checks: slices.SortedFunc(maps.Values(latest), func(a, b Check) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
		}),
		Runs: slices.SortedFunc(maps.Values(runs), func(a, b Run) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
		}),
	}
}
