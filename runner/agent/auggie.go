package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/augment"
)

// auggie is the harness for Augment's CLI, which prints nothing until its turn ends.
type auggie struct {
	structured bool // the answer is to be JSON
}

const auggiePromptFile = "prompt.md"

func (a *auggie) prepare(job Job, cli cli) launch {
	session, _ := json.Marshal(augment.Session{ // strings always encode
		Token: placeholder, URL: job.Jail.GatewayURL() + cli.route + "/", Scopes: []string{"read", "write"},
	})
	// Auggie runs the hooks and servers of its workspace's root, and has no switch
	// for that. So the root is the directory above the checkouts.
	root, _, _ := strings.Cut(strings.TrimPrefix(job.JailIO, "/"), "/")
	g := guest{
		reserved: []string{"AUGMENT_"},
		env:      []string{cli.variable + "=" + string(session), "AUGMENT_DISABLE_AUTO_UPDATE=1"},
		args: []string{
			"--print", "--output-format=json", "--instruction-file=" + inHome(auggiePromptFile), "--rules=" + inHome(instructionsFile),
			"--augment-cache-dir=" + inHome(stateDir), "--workspace-root=/" + root, "--no-discover-workspaces", "--shell=bash",
			"--retry-timeout=1", // longer outages are retried by resuming the task
			// It searches an index of uploaded files, and the gateway lets none be uploaded.
			"--remove-tool=codebase-retrieval",
		},
	}
	if job.Model != "" {
		g.args = append(g.args, "--model="+job.Model)
	}
	if job.Resume.ID != "" {
		g.args = append(g.args, "--resume="+job.Resume.ID)
	}
	for _, image := range job.Images {
		g.args = append(g.args, "--image="+image)
	}

	job.Instructions += fmt.Sprintf("\n\nWork in %s, and run commands from there.\n", job.Jail.Dir)
	if a.structured = len(job.Schema) > 0; a.structured {
		job.Instructions += fmt.Sprintf("End your last message with one JSON object, begun on a new line, that fits this schema:\n%s\n", job.Schema)
	}
	l := g.launch(job, cli)
	l.files[auggiePromptFile] = []byte(job.Prompt)
	return l
}

func (*auggie) transcript(id string) (name, pattern string) {
	name = stateDir + "/sessions/" + id + ".json"
	return name, name
}

func (a *auggie) decode(line []byte) update {
	var e struct {
		Type    string `json:"type"`
		Subtype string `json:"subtype"`
		Result  string `json:"result"`
		Failed  bool   `json:"is_error"`
		Session string `json:"session_id"`
	}
	if json.Unmarshal(line, &e) != nil || e.Type != "result" {
		return update{}
	}
	started := Event{Kind: Started, Text: e.Session}
	if e.Failed {
		return update{events: []Event{started}, problem: cmp.Or(e.Result, e.Subtype)}
	}
	answer := strings.TrimSpace(e.Result)
	if a.structured {
		answer = closingObject(answer)
	}
	return update{events: []Event{started, {Kind: Message, Text: answer}}, completed: true}
}

// closingObject returns the last JSON object that begins a line of text, or all
// of the text if there is none.
func closingObject(text string) string {
	var object json.RawMessage
	start := strings.LastIndex(text, "\n{") + 1
	if json.NewDecoder(strings.NewReader(text[start:])).Decode(&object) != nil {
		return text
	}
	return string(object)
}
