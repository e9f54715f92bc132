// Package protocol is the messages that agents exchange through Molten Hub. It
// does no input or output.
//
// A [Delivery] comes in, and may hold a request for a skill or the
// cancellation of one. A request's [Ticket] addresses what goes back: progress,
// and then one result.
package protocol

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// maxWrappers bounds how deep in envelopes a message is looked for.
const maxWrappers = 6

// Delivery is one message, leased from the hub until it is acknowledged.
type Delivery struct {
	ID     string // empty if there was no message
	Intent Intent
	Ticket Ticket
	// Config is the run config of a request.
	Config json.RawMessage
}

// Intent is what a message wants of this agent.
type Intent int

// The intents.
const (
	Unrelated Intent = iota
	Request
	Cancel // of the sender's request or hub task that is named by Ticket.RequestID
)

// Ticket says who asked for what.
type Ticket struct {
	Skill     string `json:"skill"`
	RequestID string `json:"request_id"`
	HubTaskID string `json:"hub_task_id"`
	ContextID string `json:"context_id"`
	Sender    Agent  `json:"sender"`
	ReplyTo   string `json:"reply_to"`
}

// Agent is the sender of a message, by as many of its names as the hub gave.
type Agent struct {
	UUID string `json:"from_agent_uuid"`
	URI  string `json:"from_agent_uri"`
	ID   string `json:"from_agent_id"`
}

// Address returns the surest of the agent's names.
func (a Agent) Address() string { return cmp.Or(a.UUID, a.URI, a.ID) }

// Recipient returns where the answers go.
func (t Ticket) Recipient() string { return cmp.Or(t.ReplyTo, t.Sender.Address()) }

// frame is the answer to a pull, or a frame of the WebSocket.
type frame struct {
	Result *frame `json:"result"`

	DeliveryID string `json:"delivery_id"`
	Delivery   struct {
		ID string `json:"delivery_id"`
	} `json:"delivery"`
	record
	// Message is the hub's own record, unless it is the message itself.
	Message  json.RawMessage `json:"message"`
	OpenClaw json.RawMessage `json:"openclaw_message"`
	Envelope json.RawMessage `json:"envelope"`
}

type record struct {
	MessageID string `json:"message_id"`
	Agent
}

// message is every field of interest in a skill request, an A2A message, a
// part of one, and a JSON-RPC call.
type message struct {
	Type      string `json:"type"`
	Kind      string `json:"kind"`
	Skill     string `json:"skill"`
	SkillName string `json:"skill_name"`
	RequestID string `json:"request_id"`
	HubTaskID string `json:"hub_task_id"`
	ReplyTo   string `json:"reply_to"`

	Config  json.RawMessage `json:"config"`
	Input   json.RawMessage `json:"input"`
	Payload json.RawMessage `json:"payload"`
	Data    json.RawMessage `json:"data"`

	Method    string            `json:"method"`
	Params    json.RawMessage   `json:"params"`
	Message   json.RawMessage   `json:"message"`
	Parts     []json.RawMessage `json:"parts"`
	Text      json.RawMessage   `json:"text"`
	TaskID    string            `json:"taskId"`
	ContextID string            `json:"contextId"`
}

// ReadDelivery reads the answer to a pull, or a frame of the WebSocket.
func ReadDelivery(data []byte) (Delivery, error) {
	var f frame
	if err := decode(data, &f); err != nil {
		return Delivery{}, fmt.Errorf("read a delivery: %w", err)
	}
	if f.Result != nil {
		f = *f.Result
	}
	var kept record
	_ = decode(f.Message, &kept) // there may be none
	d := Delivery{ID: cmp.Or(f.Delivery.ID, f.DeliveryID), Ticket: Ticket{Sender: cmp.Or(f.Agent, kept.Agent)}}
	d.open(maxWrappers, f.OpenClaw, f.Envelope, f.Message)
	d.Ticket.HubTaskID = cmp.Or(d.Ticket.HubTaskID, f.MessageID, kept.MessageID)
	if d.Intent == Request {
		d.Ticket.RequestID = cmp.Or(d.Ticket.RequestID, d.Ticket.HubTaskID, d.ID)
	}
	return d, nil
}

// open looks for a request or a cancellation in each candidate and in what it
// wraps. A wrapper supplies the names that the message inside it lacks.
func (d *Delivery) open(depth int, candidates ...json.RawMessage) bool {
	for _, candidate := range candidates {
		var m message
		if depth == 0 || decode(unquote(candidate), &m) != nil {
			continue
		}
		t, skill := &d.Ticket, strings.TrimSpace(cmp.Or(m.Skill, m.SkillName))
		switch {
		case oneOf(m.Method, "tasks/cancel", "CancelTask"):
			var params struct{ ID string }
			_ = decode(m.Params, &params) // no ID cancels nothing
			d.Intent, t.RequestID = Cancel, params.ID
		case oneOf(cmp.Or(m.Type, m.Kind), "skill_request", "skill_activation"):
			d.Intent, t.Skill, d.Config = Request, skill, unquote(firstGiven(m.Config, m.Input, m.Payload, m.Data))
		case skill != "":
			continue // a result or progress, which may quote a request
		case !d.open(depth-1, append(m.Parts, m.Params, m.Message, m.Payload, m.Data, m.Text)...):
			continue
		}
		t.RequestID, t.ReplyTo = cmp.Or(t.RequestID, m.RequestID), cmp.Or(t.ReplyTo, strings.TrimSpace(m.ReplyTo))
		t.HubTaskID, t.ContextID = cmp.Or(t.HubTaskID, m.HubTaskID, m.TaskID), cmp.Or(t.ContextID, m.ContextID)
		return true
	}
	return false
}

// decode passes over fields of another type than expected: any agent may send
// any JSON, and its delivery must still be settled.
func decode(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if _, mismatch := errors.AsType[*json.UnmarshalTypeError](err); mismatch {
		return nil
	}
	return err
}

// unquote returns the text of a JSON string, and any other value as it is.
func unquote(value json.RawMessage) json.RawMessage {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return json.RawMessage(text)
	}
	return value
}

func firstGiven(values ...json.RawMessage) json.RawMessage {
	for _, value := range values {
		if len(value) > 0 && string(value) != "null" {
			return value
		}
	}
	return nil
}

func oneOf(word, a, b string) bool { return strings.EqualFold(word, a) || strings.EqualFold(word, b) }
