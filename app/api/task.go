package api

import (
	"time"

	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
	"github.com/moltenhub-app/moltenhub/sandbox/tier"
)

// Task is a task as the API shows it. Unlike the stored one, its shape is a promise.
type Task struct {
	ID           string         `json:"id"`
	Kind         task.Kind      `json:"kind"`
	Source       task.Source    `json:"source"`
	Status       task.Status    `json:"status"`
	Step         task.Step      `json:"step"`
	Note         string         `json:"note,omitempty"`
	Failure      *failure.Error `json:"failure,omitempty"`
	Requester    string         `json:"requester,omitempty"`
	Instruction  string         `json:"instruction"`
	Repositories []Repository   `json:"repositories"`
	AgentSeconds float64        `json:"agent_seconds"`
	CreatedAt    time.Time      `json:"created_at"`
	UpdatedAt    time.Time      `json:"updated_at"`

	Tier       tier.Tier       `json:"tier,omitempty"`
	Unenforced []tier.Resource `json:"limits_not_enforced,omitempty"`

	// These are left out of lists.
	Usage    *gateway.Usage `json:"usage,omitempty"`
	Timeline []task.Span    `json:"timeline,omitempty"`
}

// Repository is one of a task's targets.
type Repository struct {
	Name      string         `json:"name"`
	Issue     int            `json:"issue,omitempty"`
	Branch    string         `json:"branch,omitempty"`
	Head      string         `json:"head,omitempty"`
	PullURL   string         `json:"pull_url,omitempty"`
	PullState task.PullState `json:"pull_state,omitempty"`
	Checks    checks.Outcome `json:"checks,omitempty"`
}

func describe(t *task.Task) Task {
	described := Task{
		ID: t.ID, Kind: t.Kind, Source: t.Source, Status: t.Status, Step: t.Step, Note: t.Note, Failure: t.Failure,
		Tier: t.Tier(), Unenforced: t.Boundary.Unenforced,
		Requester: t.Requester(), Instruction: t.Orders[0].Text, AgentSeconds: t.AgentTime.Seconds(), CreatedAt: t.CreatedAt, UpdatedAt: t.UpdatedAt,
	}
	for _, target := range t.Targets {
		described.Repositories = append(described.Repositories, Repository{
			Name: target.Name(), Issue: target.Issue, Branch: target.Branch, Head: target.Head,
			PullURL: target.Pull.URL, PullState: target.Pull.State, Checks: target.Watch.Verdict.Outcome,
		})
	}
	return described
}
