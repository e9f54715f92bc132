package agent

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

// The harnesses. Each name is also the usual name of its CLI.
const (
	Codex  = "codex"
	Claude = "claude"
	Auggie = "auggie"
)

// harness is what differs between agent CLIs. A value serves one run.
type harness interface {
	// prepare says how to start the CLI.
	prepare(job Job, cli cli) launch
	// decode reads one line of the CLI's output.
	decode(line []byte) update
	// transcript says where in the home a conversation's file is: a name under
	// which the CLI will find it, and a pattern that also matches the CLI's own.
	transcript(id string) (name, pattern string)
}

// launch starts a CLI.
type launch struct {
	files map[string][]byte // for its home
	args  []string
	stdin string
	gated bool // its model calls wait for the gate
}

// cli is an installed harness.
type cli struct {
	harness
	sandbox.Program
	name     string
	route    string // the gateway's, for its provider
	codex    string // the jail path of the Codex whose sandbox it runs in
	variable string // the one that it takes its credential from
}

// describe returns a harness and its npm package, or false for an unknown name.
func describe(name string) (_ cli, npm string, ok bool) {
	switch name {
	case Codex:
		return cli{harness: codex{}, name: name, route: gateway.OpenAIPath}, "@openai/codex", true
	case Claude:
		return cli{harness: &claude{calls: map[string]claudeBlock{}}, name: name, route: gateway.AnthropicPath}, "@anthropic-ai/claude-code", true
	case Auggie:
		return cli{harness: new(auggie), name: name, route: gateway.AugmentPath}, "@augmentcode/auggie", true
	}
	return cli{}, "", false
}

// Harness returns the name of the harness that runs a job which asks for this
// one. Empty asks for the operator's choice.
func (a *Agent) Harness(asked string) string {
	return strings.ToLower(cmp.Or(asked, a.config.Harness, Codex))
}

// Installed returns a failure if a harness's CLI is missing. The arguments are as in a Job.
func (a *Agent) Installed(harness, command string) error {
	_, err := a.find(Job{Harness: harness, Command: command})
	return err
}

// find looks for the CLI anew for each run, so a missing one fails only the
// tasks that need it, and installing it takes no restart.
func (a *Agent) find(job Job) (cli, error) {
	c, npm, ok := describe(a.Harness(job.Harness))
	if !ok {
		return cli{}, failure.New(failure.User, "The task asks for an agent that does not exist.", "Choose codex, claude or auggie.")
	}
	if c.name == a.Harness("") {
		job.Command = cmp.Or(job.Command, a.config.Command)
	}
	c.codex = a.sandbox.Codex()
	if c.name == Codex && job.Command == "" {
		c.Path = c.codex
		return c, nil
	}
	var err error
	switch c.Program, err = a.sandbox.Program(cmp.Or(job.Command, c.name)); {
	case err == nil:
		return c, nil
	case job.Command != "":
		return cli{}, failure.Wrap(err, failure.User, "The executable that is named for the agent is not on the server.", "Correct the task's `agentCommand`, or the server's `agent.command`.")
	default:
		return cli{}, failure.Wrap(err, failure.Infrastructure, fmt.Sprintf("The `%s` CLI is not installed on the server.", c.name),
			fmt.Sprintf("Ask the operator to run `npm install -g %s`, or choose another `agent.harness`.", npm))
	}
}
