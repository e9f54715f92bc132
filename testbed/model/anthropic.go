package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// anthropic is the Messages API, which Claude speaks.
type anthropic struct{}

// answerTool is how Claude has a model give a structured answer.
const answerTool = "StructuredOutput"

type block struct {
	Type    string          `json:"type"`
	Text    *string         `json:"text,omitempty"`
	ID      string          `json:"id,omitempty"`
	Name    string          `json:"name,omitempty"`
	Input   json.RawMessage `json:"input,omitempty"`
	Content parts           `json:"content,omitempty"`
}

// blocks is a list, or a string that stands for one text.
type blocks []block

func (l *blocks) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*l = blocks{{Type: "text"}}
		return json.Unmarshal(data, &(*l)[0].Text)
	}
	return json.Unmarshal(data, (*[]block)(l))
}

// admits takes an API key in its own header, and a token as a bearer's. A
// long-lived token is good only with the feature that it belongs to.
func (anthropic) admits(header http.Header, key string) bool {
	if strings.HasPrefix(key, "sk-ant-oat") {
		return bears(header, key) && strings.Contains(header.Get("Anthropic-Beta"), "oauth-")
	}
	return header.Get("X-Api-Key") == key || !strings.HasPrefix(key, "sk-ant-api") && bears(header, key)
}

func (anthropic) read(header http.Header, body []byte) (call, error) {
	var request struct {
		Model    string `json:"model"`
		Stream   bool   `json:"stream"`
		System   parts  `json:"system"`
		Messages []struct {
			Role    string `json:"role"`
			Content blocks `json:"content"`
		} `json:"messages"`
		Tools []struct {
			Name   string          `json:"name"`
			Schema json.RawMessage `json:"input_schema"`
		} `json:"tools"`
	}
	err := json.Unmarshal(body, &request)
	if header.Get("Anthropic-Version") == "" {
		err = errors.New("anthropic-version: header is required")
	}
	c := call{agent: "claude", whole: !request.Stream, Model: request.Model, Instructions: request.System.text(), Conversation: header.Get("X-Claude-Code-Session-Id")}
	for _, tool := range request.Tools {
		if tool.Name == answerTool {
			c.Text.Format.Schema = tool.Schema
		}
	}
	for _, message := range request.Messages {
		var images parts
		for _, b := range message.Content {
			switch b.Type {
			case "image":
				images = append(images, part{Type: "input_image"})
			case "text":
				c.Input = append(c.Input, item{Type: "message", Role: message.Role, Content: append(slices.Clip(images), part{Text: *cmp.Or(b.Text, new(string))})})
			case "tool_use":
				c.Input = append(c.Input, item{Type: "function_call", Arguments: string(b.Input)})
			case "tool_result":
				c.Input = append(c.Input, item{Type: "function_call_output", Output: b.Content})
			}
		}
	}
	return c, err
}

type message struct {
	ID         string     `json:"id"`
	Type       string     `json:"type"`
	Role       string     `json:"role"`
	Model      string     `json:"model"`
	Content    []block    `json:"content"`
	StopReason string     `json:"stop_reason,omitempty"`
	Usage      splitUsage `json:"usage"`
}

// splitUsage counts the cached input apart from the rest.
type splitUsage struct {
	Input  int64 `json:"input_tokens,omitempty"`
	Cached int64 `json:"cache_read_input_tokens,omitempty"`
	Output int64 `json:"output_tokens"`
}

func split(u Usage) splitUsage { return splitUsage{u.Input - u.CachedInput, u.CachedInput, u.Output} }

func (anthropic) write(w http.ResponseWriter, id string, c *call, step Step, usage Usage) {
	text := step.item.text()
	content, stop := block{Type: "text", Text: &text}, "end_turn"
	switch {
	case step.command != "":
		content, stop = block{Type: "tool_use", ID: "toolu_" + id, Name: "Bash", Input: []byte(encode(map[string]string{"command": step.command}))}, "tool_use"
	case step.file != nil:
		input := encode(map[string]string{"file_path": step.file.path, "content": step.file.content})
		content, stop = block{Type: "tool_use", ID: "toolu_" + id, Name: "Write", Input: []byte(input)}, "tool_use"
	case step.structured && c.Text.Format.Schema != nil:
		content, stop = block{Type: "tool_use", ID: "toolu_" + id, Name: answerTool, Input: []byte(text)}, "tool_use"
	}
	reply := message{ID: "msg_" + id, Type: "message", Role: "assistant", Model: c.Model, Content: []block{content}, StopReason: stop, Usage: split(usage)}
	switch {
	case !c.whole:
		streamMessage(w, reply, step.cut)
	case step.cut:
		panic(http.ErrAbortHandler)
	default:
		writeJSON(w, http.StatusOK, reply)
	}
}

func streamMessage(w http.ResponseWriter, whole message, cut bool) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(kind, fields string, values ...any) {
		for i, value := range values {
			values[i] = encode(value)
		}
		fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, fmt.Sprintf(fields, values...))
		_ = http.NewResponseController(w).Flush() // the caller may have left
	}
	start, content := whole, whole.Content[0]
	start.Content, start.StopReason, start.Usage.Output = []block{}, "", 1
	send("message_start", `,"message":%v`, start)
	if cut {
		panic(http.ErrAbortHandler)
	}
	delta := map[string]string{"type": "input_json_delta", "partial_json": string(content.Input)}
	if content.Text != nil {
		delta, content.Text = map[string]string{"type": "text_delta", "text": *content.Text}, new(string)
	} else {
		content.Input = []byte("{}")
	}
	send("content_block_start", `,"index":0,"content_block":%v`, content)
	send("content_block_delta", `,"index":0,"delta":%v`, delta)
	send("content_block_stop", `,"index":0`)
	send("message_delta", `,"delta":{"stop_reason":%v},"usage":%v`, whole.StopReason, splitUsage{Output: whole.Usage.Output})
	send("message_stop", "")
}

// refuse words a refusal, which a script gives in OpenAI's terms, in Anthropic's.
func (anthropic) refuse(w http.ResponseWriter, r refusal) {
	switch r.code {
	case "insufficient_quota":
		r.status, r.message = http.StatusBadRequest, "Your credit balance is too low to access the Anthropic API."
	case "context_length_exceeded":
		r.message = "prompt is too long: 250000 tokens > 200000 maximum"
	}
	kind := map[int]string{400: "invalid_request_error", 401: "authentication_error", 403: "permission_error", 404: "not_found_error", 429: "rate_limit_error"}[r.status]
	writeJSON(w, r.status, json.RawMessage(fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%s}}`, cmp.Or(kind, "api_error"), encode(r.message))))
}
