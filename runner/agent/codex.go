package agent

import (
	"encoding/json"
	"strings"
)

// codex is the harness for OpenAI's Codex CLI.
type codex struct{}

func (codex) prepare(job Job, cli cli) launch {
	files := map[string][]byte{"config.toml": codexConfig(job), "AGENTS.md": []byte(job.Instructions)}
	args := append(confined(job, cli, startCodex), cli.Path, "exec", "--json", "--strict-config", "--ignore-rules", "--skip-git-repo-check")
	if len(job.Schema) > 0 {
		files["schema.json"] = job.Schema
		args = append(args, "--output-schema", inHome("schema.json"))
	}
	if job.Resume.ID != "" {
		args = append(args, "resume", job.Resume.ID)
	}
	for _, image := range job.Images {
		args = append(args, "--image="+image)
	}
	return launch{files: files, args: append(args, "--", "-"), stdin: job.Prompt, gated: true}
}

// commandEnv returns the job's variables, less PATH, which is the sandbox's.
func commandEnv(job Job) map[string]string {
	env := map[string]string{"HOME": "/tmp"}
	for _, variable := range job.Jail.Env {
		if name, value, _ := strings.Cut(variable, "="); name != "PATH" {
			env[name] = value
		}
	}
	return env
}

func (codex) transcript(id string) (name, pattern string) {
	// Codex wants a date in the name, and does not care which.
	return "sessions/2025/01/01/rollout-2025-01-01T00-00-00-" + id + ".jsonl", "sessions/*/*/*/rollout-*-" + id + ".jsonl"
}

// codexEvent is a line of `codex exec --json`.
type codexEvent struct {
	Type   string `json:"type"`
	Thread string `json:"thread_id"`
	Error  struct {
		Message string `json:"message"`
	} `json:"error"`
	Item struct {
		Type     string `json:"type"`
		Status   string `json:"status"`
		Text     string `json:"text"`
		Command  string `json:"command"`
		Output   string `json:"aggregated_output"`
		ExitCode int    `json:"exit_code"`
		Changes  []struct {
			Path string `json:"path"`
		} `json:"changes"`
	} `json:"item"`
}

func (codex) decode(line []byte) update {
	var e codexEvent
	if json.Unmarshal(line, &e) != nil {
		return update{}
	}
	var u update
	switch item, done := e.Item, e.Type == "item.completed"; {
	case e.Type == "thread.started":
		u.events = []Event{{Kind: Started, Text: e.Thread}}
	case e.Type == "turn.completed":
		u.completed = true
	case e.Type == "turn.failed":
		u.problem = e.Error.Message
	case e.Type == "item.started" && item.Type == "command_execution":
		u.events = []Event{{Kind: Command, Text: item.Command}}
	case done && item.Type == "command_execution":
		u.events = []Event{{Kind: Output, Text: item.Output, ExitCode: item.ExitCode}}
	case done && item.Type == "agent_message":
		u.events = []Event{{Kind: Message, Text: item.Text}}
	case done && item.Type == "file_change" && item.Status == "completed":
		for _, change := range item.Changes {
			u.events = append(u.events, Event{Kind: Edit, Text: change.Path})
		}
	}
	return u
}
