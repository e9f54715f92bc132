// Package task is a task, its states and the moves between them. It does no
// input or output.
//
// A task is a list of orders and one or more target repositories. The runner
// takes it through steps; each step ends in a Move, and the task is stored
// after every move, so everything a later step needs is in this package's
// types or in an artifact stored beside them.
//
//	change:     prepare → agent → save → guard → verify → publish → checks
//	            checks → review → agent → assess → post → merge
//	            guard, verify, checks and post may lead to repair → agent
//	review:     prepare → (review → agent → assess)… → post
//	ask, plan:  prepare → agent
package task

import (
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/sandbox/tier"
)

// Task is one piece of work.
type Task struct {
	ID string `json:"id"`
	// Version counts writes. It keeps a worker from overwriting a stop.
	Version int64 `json:"-"`

	Kind    Kind      `json:"kind"`
	Source  Source    `json:"source"`
	Subject Subject   `json:"subject,omitzero"`
	Orders  []Order   `json:"orders"`
	Targets []*Target `json:"targets"`
	Choices Choices   `json:"choices,omitzero"`

	// Boundary is where the task's commands run. It is chosen while preparing.
	Boundary tier.Boundary `json:"boundary,omitzero"`

	Status Status `json:"status"`
	Step   Step   `json:"step"`
	// Note is a public sentence on what the task waits for or why it stopped.
	Note    string         `json:"note,omitempty"`
	Ending  Ending         `json:"ending,omitempty"`
	Failure *failure.Error `json:"failure,omitempty"`
	// Warnings are public sentences on what went amiss without ending the task.
	Warnings []string `json:"warnings,omitempty"`
	// Setbacks counts transient failures since the last step that succeeded.
	Setbacks int `json:"setbacks,omitempty"`
	// RetryAt ends the wait after the last of them.
	RetryAt time.Time `json:"retry_at,omitzero"`

	// Outsider is someone without write access whose text is part of the request.
	Outsider string `json:"outsider,omitempty"`

	Attachments []Attachment `json:"attachments,omitempty"`

	// Heard is how many of the orders have been put to the agent.
	Heard  int    `json:"heard"`
	Turn   Turn   `json:"turn,omitzero"`
	Author Author `json:"author,omitzero"`
	Result Result `json:"result,omitzero"`
	// Reply is what the agent said to the latest orders: an answer, a plan, a
	// question or an account of its change.
	Reply  string `json:"reply,omitempty"`
	Passes Passes `json:"passes,omitzero"`

	// Workspace names the checkout that matches this state, if there is one.
	// A name is never used twice, so a node cannot mistake an outdated one.
	Workspace string `json:"workspace,omitempty"`
	// Forgotten is set once the artifacts have been released.
	Forgotten bool `json:"forgotten,omitempty"`

	Timeline  []Span        `json:"timeline,omitempty"`
	AgentTime time.Duration `json:"agent_time,omitempty"`
	CreatedAt time.Time     `json:"created_at"`
	UpdatedAt time.Time     `json:"updated_at"`
}

// Status is where a task stands.
type Status string

// The statuses.
const (
	Queued  Status = "queued"  // ready, and waiting for a worker
	Running Status = "running" // held by a worker
	Waiting Status = "waiting" // for an event or a time; it holds no worker
	Done    Status = "done"
	Failed  Status = "failed"
	Stopped Status = "stopped"
)

// Ended reports whether nothing more will happen without a retry.
func (s Status) Ended() bool { return s == Done || s == Failed || s == Stopped }

// Ending is how a task came to be Done.
type Ending string

// The endings.
const (
	Published Ending = "published" // the work is on a branch
	Offered   Ending = "offered"   // the branch is out of reach, so the work is a patch
	Unchanged Ending = "unchanged"
	Asked     Ending = "asked" // the agent needs an answer first
	Answered  Ending = "answered"
	Reviewed  Ending = "reviewed"
)

// Span is the time that a task spent in one step.
type Span struct {
	Step  Step      `json:"step"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end,omitzero"`
}

// New returns a queued task for a request.
func New(id string, req Request, now time.Time) *Task {
	t := &Task{
		ID: id, Kind: req.Kind, Source: req.Source, Subject: req.Subject, Orders: []Order{req.Order},
		Status: Queued, Step: StepPrepare, Passes: Passes{Level: req.Level},
		Choices: req.Choices, CreatedAt: now, UpdatedAt: now,
	}
	for _, location := range req.Targets {
		t.Targets = append(t.Targets, &Target{Location: location})
	}
	if req.Subject.IsPull {
		t.Primary().Pull.Number = req.Subject.Number
	} else {
		t.Primary().Issue = req.Subject.Number
	}
	return t
}

// Primary returns the target that the subject and the orders' places belong to.
func (t *Task) Primary() *Target { return t.Targets[0] }

// Requester returns the login of whoever started the task.
func (t *Task) Requester() string { return t.Orders[0].Requester }

// Unheard returns the orders that have not been put to the agent.
func (t *Task) Unheard() []Order { return t.Orders[t.Heard:] }

// Places returns each conversation in which an order was given, once.
func (t *Task) Places() []Place {
	var places []Place
	for _, order := range t.Orders {
		if order.Place != (Place{}) && !slices.Contains(places, order.Place) {
			places = append(places, order.Place)
		}
	}
	return places
}

// HasWork reports whether any target holds edits that are not published.
func (t *Task) HasWork() bool { return slices.ContainsFunc(t.Targets, (*Target).HasWork) }

// HasPushed reports whether this task has pushed to any target.
func (t *Task) HasPushed() bool {
	return slices.ContainsFunc(t.Targets, func(target *Target) bool { return target.Pushes > 0 })
}

// Warn adds a warning, once. Past the first few they are dropped.
func (t *Task) Warn(warning string) {
	const most = 10
	if len(t.Warnings) < most && !slices.Contains(t.Warnings, warning) {
		t.Warnings = append(t.Warnings, warning)
	}
}

// Sandboxed reports whether the task runs in tier 1, without a checkout.
func (t *Task) Sandboxed() bool { return t.Boundary.Tier == tier.Sandboxed }
