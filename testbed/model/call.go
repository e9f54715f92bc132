package model

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// call is the body of a request to the Responses API. Requests in the other
// dialects are read into it too.
type call struct {
	agent string
	whole bool // the reply is not to be streamed

	Model        string `json:"model"`
	Instructions string `json:"instructions"`
	Input        items  `json:"input"`
	Conversation string `json:"prompt_cache_key"`
	Text         struct {
		Format format `json:"format"`
	} `json:"text"`
	Metadata struct {
		Turn string `json:"turn_id"`
	} `json:"client_metadata"`
}

// item is a message, a tool call or a tool's output.
type item struct {
	Type      string `json:"type"`
	Role      string `json:"role,omitempty"`
	Content   parts  `json:"content,omitempty"`
	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Input     string `json:"input,omitempty"`
	Output    parts  `json:"output,omitempty"`
}

func (i item) text() string {
	return i.Content.text() + i.Arguments + i.Input + i.Output.text()
}

// guideTag begins the note in which Codex sends the AGENTS.md of its home.
const guideTag = "# AGENTS.md instructions"

// isPrompt tells the user's messages from the notes that the CLIs send in the
// user's name.
func (i item) isPrompt() bool {
	text := i.text()
	return i.Role == "user" && !slices.ContainsFunc([]string{"<environment_context>", "<turn_aborted>", "<skill>", guideTag,
		"<system-reminder>", "[Image: source:", "[structured-output-enforce]"},
		func(tag string) bool { return strings.HasPrefix(text, tag) })
}

// items is a list, or a string that stands for one user message.
type items []item

func (l *items) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*l = items{{Type: "message", Role: "user"}}
		return json.Unmarshal(data, &(*l)[0].Content)
	}
	return json.Unmarshal(data, (*[]item)(l))
}

type part struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// parts is a list, or a string that stands for one text.
type parts []part

func (l *parts) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*l = parts{{Type: "input_text"}}
		return json.Unmarshal(data, &(*l)[0].Text)
	}
	return json.Unmarshal(data, (*[]part)(l))
}

func (l parts) text() string {
	var text strings.Builder
	for _, part := range l {
		text.WriteString(part.Text)
	}
	return text.String()
}

// promptIndex returns the place of the newest prompt in the input, or -1.
func (c *call) promptIndex() int {
	for i, item := range slices.Backward(c.Input) {
		if item.isPrompt() {
			return i
		}
	}
	return -1
}

// turnID is the same for all of a turn's requests, retries included.
func (c *call) turnID() string {
	return fmt.Sprint(c.Conversation, "/", c.Metadata.Turn, "/", c.promptIndex())
}

func (c *call) turn() Turn {
	texts := []string{c.Instructions}
	for _, item := range c.Input {
		texts = append(texts, item.text())
	}
	turn := Turn{Agent: c.agent, Transcript: strings.Join(texts, "\n"), Schema: string(c.Text.Format.Schema), Model: c.Model}
	for _, item := range c.Input {
		for _, part := range item.Content {
			if strings.HasPrefix(part.Text, guideTag) {
				turn.Guide = part.Text
			}
		}
	}
	if i := c.promptIndex(); i >= 0 {
		turn.Prompt = c.Input[i].text()
		turn.Resumed = slices.ContainsFunc(c.Input[:i], item.isPrompt)
		for _, part := range c.Input[i].Content {
			if part.Type == "input_image" {
				turn.Images++
			}
		}
	}
	return turn
}

func (c *call) outputs() []string {
	var outputs []string
	for _, item := range c.Input[c.promptIndex()+1:] {
		if strings.HasSuffix(item.Type, "_call_output") {
			outputs = append(outputs, item.Output.text())
		}
	}
	return outputs
}
