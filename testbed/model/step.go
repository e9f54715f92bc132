package model

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"
)

// Step is the model's answer to one request.
type Step struct {
	item       item
	command    string // of a step that runs one
	file       *file  // of a step that writes one
	structured bool   // the message is JSON
	refusal    *refusal
	cut        bool
	hold       bool
	release    <-chan struct{}
	decide     func(outputs []string) Step
}

type file struct{ path, content string }

type refusal struct {
	status        int
	code, message string
}

// Shell runs a command through the CLI's shell tool. The CLI waits 30 seconds at
// most for it, and then asks for the next step while the command goes on.
func Shell(command string) Step {
	return Step{command: command, item: item{Type: "function_call", Name: "exec_command", Arguments: shellArguments(command)}}
}

// CodeMode is Shell by way of Codex's JavaScript tool, as a live model does it.
func CodeMode(command string) Step {
	script := fmt.Sprintf("// @exec: {\"yield_time_ms\": 60000}\n"+
		"const r = await tools.exec_command(%s);\n"+
		"text(`Process exited with code ${r.exit_code}\\nOutput:\\n${r.output}`);", shellArguments(command))
	return Step{command: command, item: item{Type: "custom_tool_call", Name: "exec", Input: script}}
}

// Create makes a file of one line with the CLI's own tool for that.
func Create(path, line string) Step {
	step := Shell(fmt.Sprintf("apply_patch <<'END'\n*** Begin Patch\n*** Add File: %s\n+%s\n*** End Patch\nEND", path, line))
	step.command, step.file = "", &file{path, line + "\n"}
	return step
}

func shellArguments(command string) string {
	return encode(struct {
		Command string `json:"cmd"`
		Wait    int    `json:"yield_time_ms"`
	}{command, 30_000})
}

// Say ends the turn with a message.
func Say(text string) Step {
	return Step{item: item{Type: "message", Role: "assistant", Content: parts{{Type: "output_text", Text: text}}}}
}

// Answer ends the turn with v as JSON.
func Answer(v any) Step {
	step := Say(encode(v))
	step.structured = true
	return step
}

// Fail refuses the request with an HTTP status and the provider's error code,
// such as "insufficient_quota". As a turn's last step it refuses every retry too.
func Fail(status int, code string) Step {
	return refuse(status, code, http.StatusText(status))
}

func refuse(status int, code, message string) Step {
	return Step{refusal: &refusal{status, code, message}}
}

// Cut begins a reply and drops the connection. As a turn's last step it cuts
// every retry too.
func Cut() Step { return Step{cut: true} }

// Hold keeps the request waiting until release is closed, and then answers it
// with the next step. With nil it waits until the caller gives up.
func Hold(release <-chan struct{}) Step { return Step{hold: true, release: release} }

// Do decides on a step when its request arrives, given what the turn's commands
// have printed so far, each with the CLI's heading.
func Do(decide func(outputs []string) Step) Step { return Step{decide: decide} }

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("model: the script holds a value that is not JSON: %v", err))
	}
	return string(data)
}

// playback is the progress of one turn through its steps.
type playback struct {
	steps  func() []Step
	taken  atomic.Int64
	failed atomic.Pointer[Step] // the latest step, if it was a failure
}

// next returns the step that answers a request, or false if the caller left.
func (p *playback) next(ctx context.Context, outputs []string) (Step, bool) {
	for steps := p.steps(); ; {
		i := int(p.taken.Add(1)) - 1
		if i >= len(steps) {
			if failed := p.failed.Load(); failed != nil {
				return *failed, true
			}
			return refuse(http.StatusBadRequest, "script_ended", "The script has no step left for this turn."), true
		}
		step := steps[i]
		for step.decide != nil {
			step = step.decide(outputs)
		}
		p.failed.Store(nil)
		if step.cut || step.refusal != nil {
			p.failed.Store(&step)
		}
		if !step.hold {
			return step, true
		}
		select {
		case <-step.release:
		case <-ctx.Done():
			return Step{}, false
		}
	}
}
