package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// claude is the harness for Anthropic's Claude Code.
type claude struct {
	calls map[string]claudeBlock // the tool calls that await their results
}

// claudeProject names the directory of conversations, which would otherwise
// depend on the working directory.
const claudeProject = "task"

func (*claude) prepare(job Job, cli cli) launch {
	g := guest{
		reserved: []string{"ANTHROPIC_", "CLAUDE_"},
		env: []string{
			"ANTHROPIC_BASE_URL=" + job.Jail.GatewayURL() + cli.route,
			cli.variable + "=" + placeholder,
			"CLAUDE_CONFIG_DIR=" + inHome(stateDir),
			"CLAUDE_CODE_PROJECT_DIR_NAME=" + claudeProject,
			"CLAUDE_CODE_TMPDIR=/tmp",
			"CLAUDE_CODE_MAX_RETRIES=2", // longer outages are retried by resuming the task
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			"CLAUDE_CODE_DISABLE_CLAUDE_MDS=1",
			"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
			"CLAUDE_CODE_DISABLE_FILE_MENTIONS=1",
			"CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS=1",
			"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1",
			"BASH_DEFAULT_TIMEOUT_MS=600000",
		},
		args: []string{
			"--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json",
			"--dangerously-skip-permissions", // the two sandboxes decide
			"--tools=Bash,Read,Edit,Write,Glob,Grep",
			// Without these it runs the checkout's hooks and servers, and loads its skills.
			"--setting-sources=", "--strict-mcp-config", "--disable-slash-commands",
			"--append-system-prompt-file=" + inHome(instructionsFile),
			"--system-prompt-snapshot=off", // a resumed conversation gets today's instructions
		},
	}
	if !job.Jail.Tier.Isolates() {
		g.env = append(g.env, "IS_SANDBOX=1") // it may be root there, who may not otherwise skip permissions
	}
	for _, option := range [][2]string{{"model", job.Model}, {"json-schema", string(job.Schema)}, {"resume", job.Resume.ID}} {
		if option[1] != "" {
			g.args = append(g.args, "--"+option[0]+"="+option[1])
		}
	}
	l := g.launch(job, cli)
	l.stdin = claudePrompt(job)
	return l
}

// claudePrompt returns the user's message, with the images inline.
func claudePrompt(job Job) string {
	var line claudeLine
	line.Type, line.Message.Role = "user", "user"
	for _, image := range job.images() {
		source := &claudeSource{Type: "base64", MediaType: http.DetectContentType(image), Data: image}
		line.Message.Content = append(line.Message.Content, claudeBlock{Type: "image", Source: source})
	}
	if strings.HasPrefix(strings.TrimSpace(job.Prompt), "/") { // Claude would take it for one of its own commands
		job.Prompt = "Request:\n" + job.Prompt
	}
	line.Message.Content = append(line.Message.Content, claudeBlock{Type: "text", Text: job.Prompt})
	text, _ := json.Marshal(line) // strings and bytes always encode
	return string(text) + "\n"
}

func (*claude) transcript(id string) (name, pattern string) {
	return stateDir + "/projects/" + claudeProject + "/" + id + ".jsonl", stateDir + "/projects/*/" + id + ".jsonl"
}

// claudeLine is a line of stream-json, in either direction.
type claudeLine struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype,omitempty"`
	Session string `json:"session_id,omitempty"`
	Message struct {
		Role    string       `json:"role"`
		Content claudeBlocks `json:"content"`
	} `json:"message"`
	// Error is set on a message that the CLI made up to report a failed call.
	Error      string          `json:"error,omitempty"`
	Failed     bool            `json:"is_error,omitempty"`
	Result     string          `json:"result,omitempty"`
	Structured json.RawMessage `json:"structured_output,omitempty"`
}

type claudeBlock struct {
	Type   string        `json:"type"`
	Text   string        `json:"text,omitempty"`
	Source *claudeSource `json:"source,omitempty"`

	ID    string `json:"id,omitempty"`
	Name  string `json:"name,omitempty"`
	Input struct {
		Command string `json:"command"`
		File    string `json:"file_path"`
	} `json:"input,omitzero"`

	Call    string       `json:"tool_use_id,omitempty"`
	Content claudeBlocks `json:"content,omitempty"`
	Failed  bool         `json:"is_error,omitempty"`
}

type claudeSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// claudeBlocks is a list, or a string that stands for one text.
type claudeBlocks []claudeBlock

func (l *claudeBlocks) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*l = claudeBlocks{{Type: "text"}}
		return json.Unmarshal(data, &(*l)[0].Text)
	}
	return json.Unmarshal(data, (*[]claudeBlock)(l))
}

func (c *claude) decode(text []byte) update {
	var line claudeLine
	if json.Unmarshal(text, &line) != nil {
		return update{}
	}
	var u update
	switch {
	case line.Type == "system" && line.Subtype == "init":
		u.events = []Event{{Kind: Started, Text: line.Session}}
	case line.Type == "result" && line.Failed:
		u.problem = cmp.Or(line.Result, line.Subtype)
	case line.Type == "result":
		u.completed = true
		if answer := string(line.Structured); answer != "" && answer != "null" {
			u.events = []Event{{Kind: Message, Text: answer}}
		}
	case line.Error == "":
		for _, block := range line.Message.Content {
			if event, ok := c.event(line.Type, block); ok {
				u.events = append(u.events, event)
			}
		}
	}
	return u
}

func (c *claude) event(from string, block claudeBlock) (Event, bool) {
	switch block.Type {
	case "text":
		return Event{Kind: Message, Text: block.Text}, from == "assistant"
	case "tool_use":
		c.calls[block.ID] = block
		return Event{Kind: Command, Text: block.Input.Command}, block.Name == "Bash"
	case "tool_result":
		call := c.calls[block.Call]
		delete(c.calls, block.Call)
		if call.Name == "Bash" {
			return claudeOutput(block), true
		}
		return Event{Kind: Edit, Text: call.Input.File}, !block.Failed && (call.Name == "Edit" || call.Name == "Write")
	}
	return Event{}, false
}

// claudeOutput reads a command's result, whose first line has the exit code if it failed.
func claudeOutput(result claudeBlock) Event {
	var text strings.Builder
	for _, block := range result.Content {
		text.WriteString(block.Text)
	}
	output := Event{Kind: Output, Text: text.String()}
	if result.Failed {
		output.ExitCode = 1
		if _, err := fmt.Sscanf(output.Text, "Exit code %d", &output.ExitCode); err == nil {
			_, output.Text, _ = strings.Cut(output.Text, "\n")
		}
	}
	return output
}
