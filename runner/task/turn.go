package task

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/proof"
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
	FixProof     Purpose = "fix-proof"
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

// Result is the agent's account of a turn that may edit.
type Result struct {
	Outcome Outcome `json:"outcome"`
	Title   string  `json:"title"`
	Summary string  `json:"summary"`
	// Tests are those that the agent says it added or changed.
	Tests []proof.Test `json:"tests,omitempty"`
}

// Limits on the tests that an agent names.
const (
	maxTests    = 200
	maxTestText = 1000 // bytes of a path or a name
)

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
  "required": ["outcome", "title", "summary", "tests"],
  "properties": {
    "outcome": {"type": "string", "enum": ["changed", "unchanged", "question", "unrelated"]},
    "title": {"type": "string", "description": "An imperative commit subject of at most 70 characters"},
    "summary": {"type": "string", "description": "What changed and why, or why nothing did, or the question. Markdown, a few sentences"},
    "tests": {
      "type": "array",
      "description": "The tests that you added or changed; empty if there are none",
      "items": {
        "type": "object",
        "additionalProperties": false,
        "required": ["path", "name"],
        "properties": {
          "path": {"type": "string", "description": "The test's file, from the repository's root"},
          "name": {"type": "string", "description": "The test's name as its runner reports it, never a command"}
        }
      }
    }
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
	case len(r.Tests) > maxTests:
		return Result{}, fmt.Errorf("it names %d tests, and the limit is %d", len(r.Tests), maxTests)
	case slices.ContainsFunc(r.Tests, func(t proof.Test) bool { return max(len(t.Path), len(t.Name)) > maxTestText }):
		return Result{}, fmt.Errorf("a test's path or name is longer than %d bytes", maxTestText)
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
