// Package proof decides what a change's tests show. It runs nothing itself.
//
// The agent names tests as data. Plan turns the names into suites: one for each
// test file, with a command that the server built. The caller runs each suite on
// the head, and on the base with only the test changes applied (see ForTests).
// Suite.Read takes in the runner's structured results, and Suite.Judge compares
// the two sides. A test shows the change if it fails on the base and passes on
// the head. All that was found goes into a Report, which has one Verdict.
package proof

import "slices"

// Test is a test as the agent names it.
type Test struct {
	Path string `json:"path"` // of its file
	Name string `json:"name"`
}

// Status is what became of a test.
type Status string

// The statuses of a test that ran on the head.
const (
	Shows          Status = "shows"            // fails on the base, passes on the head
	ShowsByLoading Status = "shows-by-loading" // on the base it does not compile or load
	Passes         Status = "passes"           // on both
	ReadsSource    Status = "reads-source"     // it looks at a changed file and not at behaviour
	Unclear        Status = "unclear"          // it passes, but a side gave no sound result
	Fails          Status = "fails"            // through the change's fault
	FailsOnBoth    Status = "fails-on-both"    // in the same way
	Skipped        Status = "skipped"
)

// The statuses of a test that did not run.
const (
	NotFound  Status = "not-found" // the runner does not know it
	NotInDiff Status = "not-in-diff"
	NotATest  Status = "not-a-test" // its path is not a test file's
	NoRunner  Status = "no-runner"
	TooMany   Status = "too-many"
)

// Ran reports whether a runner was seen to deal with the test.
func (s Status) Ran() bool {
	return !slices.Contains([]Status{NotFound, NotInDiff, NotATest, NoRunner, TooMany}, s)
}

// Finding is a test and what became of it.
type Finding struct {
	Test
	Status Status `json:"status"`
}

// Run is one execution of a command.
type Run struct {
	ExitCode int    `json:"exit_code"`
	Output   string `json:"output,omitempty"` // its end, without secrets
}

// Trial is a command and how it went on each side.
type Trial struct {
	Command string `json:"command"`
	Dir     string `json:"dir,omitempty"`
	File    string `json:"file,omitempty"` // of a suite
	Head    Run    `json:"head"`
	Base    *Run   `json:"base,omitempty"` // nil if it was not tried there
}

// Shared reports whether the command fails on the base as well as on the head.
func (t Trial) Shared() bool { return t.Head.ExitCode != 0 && t.Base != nil && t.Base.ExitCode != 0 }

// Faulty reports whether the command fails on the head alone.
func (t Trial) Faulty() bool { return t.Head.ExitCode != 0 && !t.Shared() }

// Report is all that the server found out about one commit.
type Report struct {
	Base string `json:"base"`
	Head string `json:"head"`

	Findings []Finding `json:"findings,omitempty"`
	// Suites ran the named tests. Their base has the test changes applied.
	Suites []Trial `json:"suites,omitempty"`
	// Checks are the verify commands, and a set-up that failed. Their base is untouched.
	Checks []Trial `json:"checks,omitempty"`

	Weakened Weakened `json:"weakened,omitzero"`
}

// Verdict is a report in a word.
type Verdict string

// The verdicts.
const (
	Proven  Verdict = "proven"
	Unshown Verdict = "unshown" // all passes, but no test shows the change
	Shared  Verdict = "shared"  // nothing shows the change, and something fails with and without it
	NotRun  Verdict = "not-run"
	Failed  Verdict = "failed"
)

// Verdict weighs the report.
func (r *Report) Verdict() Verdict {
	switch {
	case len(r.Faults()) > 0:
		return Failed
	case r.Count(Shows, ShowsByLoading) > 0:
		return Proven
	case r.HasShared():
		return Shared
	case r.Count(Passes, ReadsSource, Unclear) > 0 || len(r.Checks) > 0:
		return Unshown
	}
	return NotRun
}

// HasShared reports whether anything fails on both sides.
func (r *Report) HasShared() bool {
	return r.Count(FailsOnBoth) > 0 || slices.ContainsFunc(r.Checks, Trial.Shared)
}

// Count returns how many findings have one of the statuses.
func (r *Report) Count(statuses ...Status) (n int) {
	for _, f := range r.Findings {
		if slices.Contains(statuses, f.Status) {
			n++
		}
	}
	return n
}

// Faults returns the runs that the change has to answer for.
func (r *Report) Faults() (faults []Trial) {
	for _, suite := range r.Suites {
		if slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Path == suite.File && f.Status == Fails }) {
			faults = append(faults, suite)
		}
	}
	return append(faults, slices.DeleteFunc(slices.Clone(r.Checks), func(t Trial) bool { return !t.Faulty() })...)
}
