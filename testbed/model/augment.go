package model

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
)

// augment is the API behind Auggie. It is not documented, so this is only what
// Auggie sends and accepts.
type augment struct{}

// AugmentSession returns the value for AUGMENT_SESSION_AUTH.
func (s *Server) AugmentSession(token string) string {
	return fmt.Sprintf(`{"accessToken":%s,"tenantURL":%q,"scopes":["read","write"]}`, encode(token), s.Root+"/augment/")
}

type node struct {
	Text *struct {
		Content string `json:"content"`
	} `json:"text_node"`
	Result *struct {
		Content parts `json:"content"`
	} `json:"tool_result_node"`
	Image *struct{} `json:"image_node"`
}

func (augment) admits(header http.Header, key string) bool { return bears(header, key) }

func (augment) read(_ http.Header, body []byte) (call, error) {
	var request struct {
		Model        string `json:"model"`
		Conversation string `json:"conversation_id"`
		Nodes        []node `json:"nodes"`
		History      []struct {
			Nodes []node `json:"request_nodes"`
			Text  string `json:"response_text"`
		} `json:"chat_history"`
		Guidelines string `json:"workspace_guidelines"`
		Rules      []struct {
			Content string `json:"content"`
		} `json:"rules"`
	}
	err := json.Unmarshal(body, &request)
	c := call{agent: "auggie", Model: request.Model, Conversation: request.Conversation, Instructions: request.Guidelines}
	if c.Model == "" {
		c.Model = "default"
	}
	for _, rule := range request.Rules {
		c.Instructions += rule.Content
	}
	for _, exchange := range request.History {
		c.Input = append(append(c.Input, nodeItems(exchange.Nodes)...), item{Role: "assistant", Content: parts{{Text: exchange.Text}}})
	}
	c.Input = append(c.Input, nodeItems(request.Nodes)...)
	return c, err
}

func nodeItems(nodes []node) (list items) {
	prompt := item{Type: "message", Role: "user"}
	for _, n := range nodes {
		switch {
		case n.Result != nil:
			list = append(list, item{Type: "function_call_output", Output: n.Result.Content})
		case n.Text != nil:
			prompt.Content = append(prompt.Content, part{Text: n.Text.Content})
		case n.Image != nil:
			prompt.Content = append(prompt.Content, part{Type: "input_image"})
		}
	}
	if prompt.Content != nil {
		list = append(list, prompt)
	}
	return list
}

// workingDir finds where the instructions say to work, since Auggie's shell tool must be told.
var workingDir = regexp.MustCompile(`Work in (/[^,]*),`)

func (augment) write(w http.ResponseWriter, id string, c *call, step Step, usage Usage) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintln(w, `{"text":""}`)
	if step.cut {
		_ = http.NewResponseController(w).Flush() // the caller may have left
		panic(http.ErrAbortHandler)
	}
	var tool, input string
	switch {
	case step.command != "":
		dir := "."
		if named := workingDir.FindStringSubmatch(c.Instructions); named != nil {
			dir = named[1]
		}
		tool, input = "launch-process", fmt.Sprintf(`{"command":%s,"cwd":%s,"wait":true,"max_wait_seconds":30}`, encode(step.command), encode(dir))
	case step.file != nil:
		tool, input = "save-file", fmt.Sprintf(`{"path":%s,"file_content":%s,"add_last_line_newline":false}`, encode(step.file.path), encode(step.file.content))
	}
	if tool != "" {
		fmt.Fprintf(w, `{"text":"One moment.","stop_reason":3,"nodes":[{"id":1,"type":5,"content":"","tool_use":{"tool_use_id":%q,"tool_name":%q,"input_json":%s}}]}`+"\n", id, tool, encode(input))
	} else {
		fmt.Fprintf(w, `{"text":%s,"stop_reason":1,"nodes":[{"id":1,"type":0,"content":%[1]s}]}`+"\n", encode(step.item.text()))
	}
	fmt.Fprintf(w, `{"text":"","nodes":[{"id":2,"type":10,"content":"","token_usage":%s}]}`+"\n", encode(split(usage)))
}

func (augment) refuse(w http.ResponseWriter, r refusal) {
	writeJSON(w, r.status, map[string]string{"error": r.message})
}

func (s *Server) listModels(w http.ResponseWriter, r *http.Request) {
	if !bears(r.Header, s.key) {
		augment{}.refuse(w, refusal{status: http.StatusUnauthorized, message: "Invalid token"})
		return
	}
	writeJSON(w, http.StatusOK, json.RawMessage(`{"default_model":"default","models":[],"feature_flags":{}}`))
}
