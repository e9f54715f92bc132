package agent

import (
	"encoding/json"
	"fmt"
	"strings"
)

// codex is the harness for OpenAI's Codex CLI.
type codex struct{}

func (codex) prepare(job Job, cli cli) launch {
	files := map[string][]byte{"config.toml": codexConfig(job), "AGENTS.md": []byte(job.Instructions)}
	args := append(confined(job, cli), cli.Path, "exec", "--json", "--strict-config", "--ignore-rules", "--skip-git-repo-check")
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
	return launch{files, append(args, "--", "-"), job.Prompt}
}

// confined returns what must come before a Codex command, so that it reads only
// the home's settings, and runs only if Codex's sandbox can start.
func confined(job Job, cli cli) []string {
	// Outside its own sandbox Codex runs git, whose settings can name commands. So it
	// gets no repository, and neither the home nor the variables of the model's commands.
	args := []string{"env"}
	for name := range commandEnv(job) {
		args = append(args, "-u", name)
	}
	args = append(args, "HOME="+jailHome, "CODEX_HOME="+jailHome, "GIT_DIR=/dev/null")

	// Left to itself, Codex would go on and tell the model that each command failed.
	// The empty lines mark the start and the end of the CLI's life.
	script := fmt.Sprintf(`"$0" sandbox -- true </dev/null >&2 || exit %d; echo; "$@"; code=$?; echo; exit $code`, exitUnconfined)
	return append(args, "sh", "-c", script, cli.codex)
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
