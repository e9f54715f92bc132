package task

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/review"
)

// Turn is one prompt to the agent and its answer. The prompt is an artifact.
type Turn struct {
	Purpose Purpose `json:"purpose"`
	// Conversation is set once the agent has begun, so a turn that was cut off
	// is continued and not paid for again.
	Conversation string `json:"conversation,omitempty"`
	// Restating is set once the agent has been asked for its answer again.
	Restating bool `json:"restating,omitempty"`
	// Answer is the agent's valid last message, until a step has used it.
	Answer string `json:"answer,omitempty"`
}

// Purpose is what a turn is for.
type Purpose string

// The purposes.
const (
	Implement    Purpose = "implement"
	Answer       Purpose = "answer"
	Inspect      Purpose = "review"
	FixChecks    Purpose = "fix-checks"
	FixFindings  Purpose = "fix-findings"
	FixConflicts Purpose = "fix-conflicts"
)

// Edits reports whether what the agent changes in such a turn is kept.
func (p Purpose) Edits() bool { return p != Answer && p != Inspect }

// Author is the conversation that makes the edits. Its file is an artifact.
type Author struct {
	Conversation string `json:"conversation,omitempty"`
	// Briefed is set once the conversation has had this task's context.
	Briefed bool `json:"briefed,omitempty"`
}

// Passes is the progress of the review loop.
type Passes struct {
	Level string `json:"level,omitempty"` // as asked for; empty for the repository's
	Limit int    `json:"limit,omitempty"`
	Done  int    `json:"done,omitempty"`
	// Commit is the head that the latest pass read.
	Commit string `json:"commit,omitempty"`
	// MergeBase is where that head parts from the base branch.
	MergeBase string `json:"merge_base,omitempty"`
	// Answer is the latest pass's account, without its findings.
	Answer review.Answer `json:"answer,omitzero"`
	// New are the findings that this task is to post; Open are all that stand.
	New  []review.Entry `json:"new,omitempty"`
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

// Result is the agent's account of a turn that may edit.
type Result struct {
	Outcome Outcome `json:"outcome"`
	Title   string  `json:"title"`
	Summary string  `json:"summary"`
}

// Outcome is what the agent says it did. Whether files changed is decided by
// the snapshot, not by this.
type Outcome string

// The outcomes.
const (
	Changed   Outcome = "changed"
	NoChange  Outcome = "unchanged"
	Question  Outcome = "question"
	Unrelated Outcome = "unrelated" // the failed check is flaky or not this change's doing
)

// ResultSchema is the JSON schema of a Result.
const ResultSchema = `{
  "type": "object",
  "additionalProperties": false,
  "required": ["outcome", "title", "summary"],
  "properties": {
    "outcome": {"type": "string", "enum": ["changed", "unchanged", "question", "unrelated"]},
    "title": {"type": "string", "description": "An imperative commit subject of at most 70 characters"},
    "summary": {"type": "string", "description": "What changed and why, or why nothing did, or the question. Markdown, a few sentences"}
  }
}`

// ParseResult reads the agent's last message as a Result.
func ParseResult(answer string) (Result, error) {
	var r Result
	if err := json.Unmarshal([]byte(answer), &r); err != nil {
		return Result{}, errNotJSON
	}
	r.Title, r.Summary = strings.TrimSpace(r.Title), strings.TrimSpace(r.Summary)
	switch {
	case r.Outcome != Changed && r.Outcome != NoChange && r.Outcome != Question && r.Outcome != Unrelated:
		return Result{}, fmt.Errorf("%.40q is not an outcome", r.Outcome)
	case r.Summary == "":
		return Result{}, errors.New("the summary is empty")
	case r.Outcome == Changed && r.Title == "":
		return Result{}, errors.New("the title is empty")
	}
	return r, nil
}

// ReplySchema is the JSON schema of the answer to an Ask or a Plan.
const ReplySchema = `{
  "type": "object",
  "additionalProperties": false,
  "required": ["answer"],
  "properties": {"answer": {"type": "string", "description": "The whole reply, in Markdown"}}
}`

// ParseReply reads the agent's last message as the answer to an Ask or a Plan.
func ParseReply(answer string) (string, error) {
	var reply struct {
		Answer string `json:"answer"`
	}
	if err := json.Unmarshal([]byte(answer), &reply); err != nil {
		return "", errNotJSON
	}
	if strings.TrimSpace(reply.Answer) == "" {
		return "", errors.New("the answer is empty")
	}
	return reply.Answer, nil
}

var errNotJSON = errors.New("it is not the JSON object that the schema describes")
