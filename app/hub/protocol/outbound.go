package protocol

import (
	"cmp"
	"encoding/json"
	"strings"
)

// Status is how a request ended.
type Status string

// The statuses of a result.
const (
	Completed Status = "completed"
	NoChanges Status = "no_changes"
	Failed    Status = "error"
	Stopped   Status = "stopped"
	Duplicate Status = "duplicate"
)

// Outcome is what came of a request.
type Outcome struct {
	Status   Status `json:"status"`
	ExitCode int    `json:"exitCode"`
	// Message is a sentence on how it ended, and Response what the agent said.
	Message  string `json:"message"`
	Response string `json:"response"`

	TaskID string `json:"taskId,omitempty"`
	// WorkspaceDir is always empty: the server's paths are no business of a sender.
	WorkspaceDir string       `json:"workspaceDir"`
	Branch       string       `json:"branch"`
	PRURL        string       `json:"prUrl"`
	PRURLs       []string     `json:"prUrls"`
	ChangedRepos int          `json:"changedRepos"`
	RepoResults  []RepoResult `json:"repoResults"`
	NoChanges    bool         `json:"noChanges"`
	Warnings     []string     `json:"warnings,omitempty"`
	DuplicateOf  string       `json:"duplicate_of,omitempty"`
}

// RepoResult is what came of a request in one repository.
type RepoResult struct {
	RepoURL string `json:"repoUrl"`
	Branch  string `json:"branch"`
	PRURL   string `json:"prUrl"`
	Changed bool   `json:"changed"`
}

// Progress is where a task stands.
type Progress struct {
	Status  string `json:"stage_status"` // queued, working or waiting
	Stage   string `json:"stage"`
	TaskID  string `json:"task_id"`
	Message string `json:"-"`
}

// header begins every answer.
type header struct {
	Type       string     `json:"type"`
	Skill      string     `json:"skill"`
	RequestID  string     `json:"request_id"`
	Status     string     `json:"status"`
	OK         bool       `json:"ok"`
	Failed     bool       `json:"failed"`
	Message    string     `json:"message"`
	ReplyTo    string     `json:"reply_to"`
	To         string     `json:"to"`
	HubTaskID  string     `json:"hub_task_id"`
	A2ATaskID  string     `json:"a2a_task_id"`
	Originator originator `json:"originator"`
}

type originator struct {
	Type string `json:"type"`
	ID   string `json:"id"`
	UUID string `json:"agent_uuid,omitempty"`
	URI  string `json:"agent_uri,omitempty"`
}

// fault is a failure under each of the keys that senders look for.
type fault struct {
	Error        string `json:"error,omitempty"`
	Failure      string `json:"Failure,omitempty"`
	FailureColon string `json:"Failure:,omitempty"`
	Details      string `json:"Error details,omitempty"`
	DetailsColon string `json:"Error details:,omitempty"`
}

// A2AMessage is a message of the Agent2Agent protocol.
type A2AMessage struct {
	MessageID string            `json:"messageId"`
	TaskID    string            `json:"taskId,omitempty"`
	ContextID string            `json:"contextId,omitempty"`
	Role      string            `json:"role"`
	Parts     []part            `json:"parts"`
	Metadata  map[string]string `json:"metadata,omitempty"`
}

type part struct {
	Text      string `json:"text"`
	MediaType string `json:"mediaType"`
}

// A2A returns a message of one part, within the ticket's task.
func (t Ticket) A2A(id, mediaType, text string) A2AMessage {
	return A2AMessage{MessageID: id, TaskID: t.HubTaskID, ContextID: t.ContextID, Role: "ROLE_AGENT", Parts: []part{{text, mediaType}}}
}

func (t Ticket) header(kind, status, message string, ok bool) header {
	return header{
		Type: kind, Skill: t.Skill, RequestID: t.RequestID, Status: status, OK: ok, Failed: !ok, Message: message,
		ReplyTo: t.Recipient(), To: t.Recipient(), HubTaskID: t.HubTaskID, A2ATaskID: t.HubTaskID,
		Originator: originator{Type: "agent", ID: t.Sender.Address(), UUID: t.Sender.UUID, URI: t.Sender.URI},
	}
}

// Update returns the task_status_update with the given ID.
func (t Ticket) Update(id string, p Progress) ([]byte, error) {
	type status struct {
		State   string     `json:"state"`
		Message A2AMessage `json:"message"`
	}
	type event struct {
		TaskID    string `json:"taskId"`
		ContextID string `json:"contextId"`
		Status    status `json:"status"`
	}
	state := "TASK_STATE_WORKING"
	if p.Status == "queued" {
		state = "TASK_STATE_SUBMITTED"
	}
	return json.Marshal(struct {
		header
		State   string   `json:"a2a_state"`
		Event   event    `json:"statusUpdate"`
		Details Progress `json:"details"`
	}{
		t.header("task_status_update", p.Status, p.Message, true), state,
		event{cmp.Or(t.HubTaskID, t.RequestID), cmp.Or(t.ContextID, t.RequestID), status{state, t.A2A(id, "text/plain", p.Message)}}, p,
	})
}

// Result returns the skill_result.
func (t Ticket) Result(o Outcome) ([]byte, error) {
	type summary struct {
		Status  string `json:"status"`
		Message string `json:"message"`
		fault
	}
	type detail struct {
		Outcome
		fault
	}
	var (
		status, ok = o.Status, o.Status == Completed || o.Status == NoChanges
		f          fault
		failure    *summary
	)
	if !ok {
		const failed = "task failed"
		f = fault{o.Message, failed, failed, o.Message, o.Message}
		o.Message = "Failure: " + failed + ". Error details: " + o.Message
		failure = &summary{"failed", o.Message, f}
	}
	if status == Failed {
		o.Status = "failed" // the word differs between the two levels
	}
	o.NoChanges, o.Response = status == NoChanges, cmp.Or(strings.TrimSpace(o.Response), o.Message)
	o.PRURLs, o.RepoResults = []string{}, append([]RepoResult{}, o.RepoResults...)
	for _, repo := range o.RepoResults {
		if repo.Changed {
			o.Branch, o.ChangedRepos = cmp.Or(o.Branch, repo.Branch), o.ChangedRepos+1
		}
		if repo.PRURL != "" {
			o.PRURL, o.PRURLs = cmp.Or(o.PRURL, repo.PRURL), append(o.PRURLs, repo.PRURL)
		}
	}
	return json.Marshal(struct {
		header
		fault
		Response    string   `json:"response"`
		Result      detail   `json:"result"`
		Summary     *summary `json:"failure,omitempty"`
		Duplicate   bool     `json:"duplicate,omitempty"`
		DuplicateOf string   `json:"duplicate_of,omitempty"`
	}{t.header("skill_result", string(status), o.Message, ok), f, o.Response, detail{o, f}, failure, status == Duplicate, o.DuplicateOf})
}
