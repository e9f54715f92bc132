package model

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// reasoningTokens is what every reply spends on thought.
const reasoningTokens = 64

type event struct {
	Type     string    `json:"type"`
	Item     *item     `json:"item,omitempty"`
	Response *response `json:"response,omitempty"`
}

type response struct {
	ID     string       `json:"id"`
	Model  string       `json:"model"`
	Status string       `json:"status"`
	Usage  *usageReport `json:"usage"`
}

type usageReport struct {
	Input        int64 `json:"input_tokens"`
	InputDetails struct {
		Cached int64 `json:"cached_tokens"`
	} `json:"input_tokens_details"`
	Output        int64 `json:"output_tokens"`
	OutputDetails struct {
		Reasoning int64 `json:"reasoning_tokens"`
	} `json:"output_tokens_details"`
	Total int64 `json:"total_tokens"`
}

// responses is OpenAI's Responses API, which Codex speaks.
type responses struct{}

func (responses) admits(header http.Header, key string) bool { return bears(header, key) }

func (responses) read(_ http.Header, body []byte) (call, error) {
	c := call{agent: "codex"}
	err := json.Unmarshal(body, &c)
	return c, err
}

func (responses) write(w http.ResponseWriter, id string, c *call, step Step, usage Usage) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(e event) {
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", e.Type, encode(e))
		_ = http.NewResponseController(w).Flush() // the caller may have left
	}
	reply := response{ID: "resp_" + id, Model: c.Model, Status: "in_progress"}
	send(event{Type: "response.created", Response: &reply})
	if step.cut {
		panic(http.ErrAbortHandler)
	}

	if step.item.Name != "" {
		step.item.CallID = "call_" + id
	}
	send(event{Type: "response.output_item.done", Item: &step.item})

	reply.Status = "completed"
	reply.Usage = &usageReport{Input: usage.Input, Output: usage.Output, Total: usage.Input + usage.Output}
	reply.Usage.InputDetails.Cached = usage.CachedInput
	reply.Usage.OutputDetails.Reasoning = reasoningTokens
	send(event{Type: "response.completed", Response: &reply})
}

func (responses) refuse(w http.ResponseWriter, r refusal) {
	var body struct {
		Error struct {
			Message string `json:"message"`
			Type    string `json:"type"`
			Code    string `json:"code"`
		} `json:"error"`
	}
	body.Error.Message, body.Error.Code = r.message, r.code
	switch {
	case r.code == "insufficient_quota":
		body.Error.Type = r.code
	case r.status == http.StatusTooManyRequests:
		body.Error.Type = "requests"
	case r.status >= http.StatusInternalServerError:
		body.Error.Type = "server_error"
	default:
		body.Error.Type = "invalid_request_error"
	}
	writeJSON(w, r.status, body)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintln(w, encode(body))
}
