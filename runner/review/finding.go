// Package review holds the decisions of a code review, apart from the calls
// that carry them out.
//
// In each pass the reviewing agent returns an [Answer], which [Parse] checks.
// A pull request's [Ledger] folds the answers together, so that a finding
// keeps one identity however often and however differently it is reported.
// That is what lets passes converge. Its [Coverage] knows what has been read.
// [Diff] says which findings GitHub accepts as inline comments, and [MayMerge]
// whether the result permits a merge.
package review

import "cmp"

// Severity says how much a finding matters.
type Severity string

// The severities.
const (
	High   Severity = "high"
	Medium Severity = "medium"
	Low    Severity = "low"
)

// Finding is one fault in a change. Its text is the agent's, and must be made
// safe before it is posted.
type Finding struct {
	ID       string   `json:"id"` // given by the Ledger; in an Answer, empty unless it repeats an entry
	Severity Severity `json:"severity"`
	Path     string   `json:"path"` // empty when it is about the change as a whole
	// StartLine and Line are the first and last line in the reviewed commit.
	// StartLine is 0 for a single line, and both are for the file as a whole.
	StartLine   int    `json:"start_line"`
	Line        int    `json:"line"`
	Title       string `json:"title"`
	Problem     string `json:"problem"` // what goes wrong, and for which input
	Evidence    string `json:"evidence"`
	Replacement string `json:"replacement"` // for all of the lines; empty when there is none
	Reverses    string `json:"reverses"`    // the fixed finding whose repair this one's would undo
}

func (f Finding) first() int { return cmp.Or(f.StartLine, f.Line) }

// Angles returns what each pass looks for, in order, as a sentence for its prompt.
func Angles() []string {
	return []string{
		"Look for an input or a state for which the change gives a wrong result, crashes, or does not do what its description says.",
		"Follow untrusted input to where it is used, and look for injection, missing authorisation and exposed secrets.",
		"Check that the tests would fail without the change, reach its edge cases and errors, and were not weakened or skipped.",
		"Look for races, deadlocks, leaks, and steps that go wrong when they are cancelled, repeated or run at the same time.",
		"Look for callers, stored data, settings and platforms that worked before the change and break after it or during an upgrade.",
		"Look for time, memory or remote calls that grow faster than the input, at sizes that this code will really meet.",
	}
}
