package task

import (
	"fmt"

	"github.com/moltenhub-app/moltenhub/runner/review"
)

// Passes is the progress of the review loop.
type Passes struct {
	Level string `json:"level,omitempty"` // as asked for; empty for the repository's
	Limit int    `json:"limit,omitempty"`
	Done  int    `json:"done,omitempty"`
	// Commit is the head that the latest pass was given, and Base the branch
	// that it was compared with, from MergeBase on.
	Commit    string `json:"commit,omitempty"`
	Base      string `json:"base,omitempty"`
	MergeBase string `json:"merge_base,omitempty"`
	// Reviewed is the head of the latest pass that came to a verdict.
	Reviewed string `json:"reviewed,omitempty"`
	// Key names the review that is to show that verdict.
	Key string `json:"key,omitempty"`
	// Answer is that pass's account, without its findings. Its Unread is the server's.
	Answer review.Answer `json:"answer,omitzero"`
	// Open are the findings that stand, at their places in Reviewed.
	Open []review.Entry `json:"open,omitempty"`
	// Fixed counts the findings that this task's passes saw mended.
	Fixed int `json:"fixed,omitempty"`
	// Stopped says why the loop is over. It is empty while the loop goes on.
	Stopped string `json:"stopped,omitempty"`
	// Reversal is put to a person when two passes want opposite things.
	Reversal *review.Reversal `json:"reversal,omitempty"`
	URL      string           `json:"url,omitempty"` // of the latest posted review
}

// Record returns the progress after one more pass, which left the ledger as it
// is. repairs says whether the loop mends its findings between passes.
func (p Passes) Record(answer review.Answer, delta review.Delta, ledger *review.Ledger, repairs bool) Passes {
	p.Done++
	answer.Findings, answer.Earlier = nil, nil
	if len(answer.Good) == 0 && p.Reviewed == p.Commit {
		answer.Good = p.Answer.Good
	}
	p.Reviewed = p.Commit
	p.Answer, p.Open, p.Fixed = answer, ledger.Open(), p.Fixed+len(delta.Fixed)
	switch {
	case repairs && delta.Reversal != nil:
		p.Reversal, p.Stopped = delta.Reversal, "A repair would undo an earlier one, so a person has to choose."
	case len(p.Open) == 0 && (repairs || !delta.Changed()):
		p.Stopped = fmt.Sprintf("Pass %d found nothing to change.", p.Done)
	case !repairs && !delta.Changed():
		p.Stopped = fmt.Sprintf("Pass %d neither added nor refuted a finding.", p.Done)
	case p.Done >= p.Limit && repairs:
		p.Stopped = fmt.Sprintf("Pass %d is the last that the review level allows. Its findings get a repair and the checks, but no further review.", p.Done)
	case p.Done >= p.Limit:
		p.Stopped = fmt.Sprintf("Pass %d is the last that the review level allows.", p.Done)
	}
	return p
}

// Clean reports whether a pass has been made and nothing stands against the change.
func (p Passes) Clean() bool { return p.Done > 0 && len(p.Open) == 0 }

// MendsFindings reports whether the turn repairs a review's findings, or
// repairs such a repair before it is pushed.
func (t *Task) MendsFindings() bool {
	return t.Turn.Purpose == FixFindings || len(t.Passes.Open) > 0 && t.Passes.Reviewed == t.Primary().Head
}
