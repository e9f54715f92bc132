package checks

import (
	"slices"
	"time"
)

// Outcome is what CI says about a commit.
type Outcome string

// The outcomes.
const (
	Green            Outcome = "green"
	Red              Outcome = "red"
	Running          Outcome = "running"
	AwaitingApproval Outcome = "awaiting approval"
	NoCI             Outcome = "no ci"
	TimedOut         Outcome = "timed out"
	// Conflicted is the caller's to give: CI does not start on a head that cannot be merged.
	Conflicted Outcome = "conflicted"
)

// Verdict is an outcome and the reasons for it.
type Verdict struct {
	Outcome Outcome `json:"outcome"`
	Failed  []Check `json:"failed,omitempty"`
	// Pending names what has not finished, and required checks that are missing.
	Pending []string `json:"pending,omitempty"`
	// Missing are the required checks among them, of which there is no sign.
	Missing []string `json:"missing,omitempty"`
	Passed  int      `json:"passed,omitempty"`
	// Deadline is when time alone would change the outcome; zero if never.
	Deadline time.Time `json:"deadline,omitzero"`
}

// Judge gives the verdict at now on a commit that has been watched since since.
// It is red only once everything has finished, so that failures that arrive
// together make one repair.
func Judge(s Snapshot, p Policy, since, now time.Time) Verdict {
	s = s.current()
	in := p.scope(s)
	missing := in.missing(in.required)

	v := Verdict{Pending: slices.Clone(missing), Missing: missing}
	var running, unapproved bool
	for _, c := range in.counted() {
		switch {
		case c.State == Success:
			v.Passed++
		case c.Failed():
			v.Failed = append(v.Failed, c)
		default:
			v.Pending = append(v.Pending, c.Name)
			unapproved = unapproved || c.State == Unapproved
			running = running || c.State != Unapproved
		}
	}
	v.Failed = withoutCasualties(v.Failed)
	slices.Sort(v.Pending)
	v.Pending = slices.Compact(v.Pending)

	allReported := len(missing) == 0
	if len(in.required) == 0 {
		allReported = len(in.expected) > 0 && len(in.missing(in.expected)) == 0 && (!p.Partial || len(v.Failed) > 0)
	}
	graceEnds, timeout := since.Add(p.Grace), p.timeout(s, in, since)
	switch {
	case unapproved && (!running || !now.Before(timeout)):
		// What still runs may be queued behind the approval.
		return v.until(since.Add(MaxWait), AwaitingApproval, now)
	case running:
		return v.until(timeout, Running, now)
	case !allReported && now.Before(graceEnds):
		return v.until(graceEnds, Running, now)
	case len(v.Failed) > 0:
		v.Outcome = Red
	case len(missing) > 0:
		// Silence is not "no CI" on a branch that cannot be merged into without it.
		return v.until(timeout, Running, now)
	case len(in.checks) == 0:
		v.Outcome = NoCI
	default:
		v.Outcome = Green
	}
	return v
}

// until gives v an outcome that times out at deadline.
func (v Verdict) until(deadline time.Time, outcome Outcome, now time.Time) Verdict {
	v.Outcome = TimedOut
	if now.Before(deadline) {
		v.Outcome, v.Deadline = outcome, deadline
	}
	return v
}

// timeout returns when to give up on CI that is running.
func (p Policy) timeout(s Snapshot, in scope, since time.Time) time.Time {
	last := since.Add(MaxWait)
	if p.Timeout <= 0 {
		return last
	}
	starts := []time.Time{since}
	for _, c := range in.checks {
		starts = append(starts, c.Started)
	}
	for _, r := range s.Runs {
		starts = append(starts, r.Started)
	}
	if start := slices.MaxFunc(starts, time.Time.Compare); start.Before(last) {
		last = start
	}
	return last.Add(p.Timeout)
}

// withoutCasualties drops the jobs that were cancelled beside a real failure
// of their run, as a fail-fast matrix does. Re-running them would not help.
func withoutCasualties(failed []Check) []Check {
	broken := map[int64]bool{}
	for _, c := range failed {
		if c.Source == Job && c.State == Failure {
			broken[c.Suite] = true
		}
	}
	return slices.DeleteFunc(failed, func(c Check) bool { return c.State == Cancelled && broken[c.Suite] })
}
