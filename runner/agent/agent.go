// Package agent runs a coding agent's CLI for one turn of a conversation.
//
// The CLI runs in the jail, and the model's commands run in Codex's sandbox
// inside that. Nobody is asked for approval, and if either layer cannot start the
// run fails. The CLI holds no key: it reaches the model through the gateway, whose
// record of the last call also says what kind of failure a failed run was.
//
// Every run gives the CLI a new home, whose settings the model's commands cannot write.
// All that passes from one run to the next is the conversation's file.
//
// What is particular to one CLI is behind the harness interface. Claude and Auggie
// have no sandbox that we rely on, so each runs whole inside Codex's.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

// DefaultTimeout bounds a run when Config.Timeout is zero.
const DefaultTimeout = 45 * time.Minute

// Config is the operator's choice of agent.
type Config struct {
	Harness string        `yaml:"harness"` // empty means codex
	Model   string        `yaml:"model"`   // empty means the CLI's default
	Timeout time.Duration `yaml:"timeout"` // of one run
	Command string        `yaml:"command"` // Harness's executable; empty means the usual name
}

// Job is one turn's work.
type Job struct {
	// Jail holds the mounts, directory, environment and services. The environment
	// is for the services and the model's commands; the CLI does not act on it.
	Jail sandbox.Spec
	// HostIO and JailIO are the task's scratch directory, as the host and the jail
	// see it. The model's commands may write there, so links in it are never followed.
	HostIO, JailIO string
	// Writable lists jail paths that may be written besides Jail.Dir and JailIO.
	Writable []string
	// Gateway must be a session of this run's own.
	Gateway *gateway.Session
	// Harness overrides Config.Harness.
	Harness string
	// Command is the harness's executable on the host, as a path or a name on the
	// server's PATH. Only the admin may choose it. Empty means the usual name.
	Command string
	// Model overrides Config.Model, which applies only to Config.Harness.
	Model string
	// Instructions are standing instructions, such as the default branch's
	// AGENTS.md. The checkout's own, and its settings, hooks and skills, are not loaded.
	Instructions string
	Prompt       string
	// Schema is a strict JSON Schema for the answer. The answer is not checked against it.
	Schema []byte
	// Images are jail paths.
	Images []string
	// Resume is the conversation to continue; zero starts one. With an ID alone it
	// is taken from HostIO, where even a killed run leaves it. Another harness's
	// conversation cannot be continued.
	Resume Conversation
	// OnEvent, if set, is called for each event in turn. The agent waits for it.
	OnEvent func(Event)
}

// Outcome is what a run leaves.
type Outcome struct {
	Answer       string // the last message
	Conversation Conversation
	Took         time.Duration // the life of the CLI's process
}

// Agent runs jobs. It is safe for concurrent use.
type Agent struct {
	config  Config
	sandbox *sandbox.Sandbox
}

// New checks the settings and returns an agent.
func New(config Config, box *sandbox.Sandbox) (*Agent, error) {
	if config.Timeout < 0 {
		return nil, fmt.Errorf("agent.timeout is %s; it must be positive", config.Timeout)
	}
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	a := &Agent{config: config, sandbox: box}
	if _, _, ok := describe(a.Harness("")); !ok {
		return nil, fmt.Errorf("agent.harness is %q; it must be codex, claude or auggie", config.Harness)
	}
	return a, nil
}

// Run runs the job to its end. The outcome holds the conversation so far even
// after an error. That is the context's cause, the meter's refusal as it was
// given, [ErrNoConversation], or else a [*failure.Error].
func (a *Agent) Run(ctx context.Context, job Job) (Outcome, error) {
	if job.Gateway == nil || strings.TrimSpace(job.Prompt) == "" {
		return Outcome{}, unprepared(errors.New("the job lacks a gateway or a prompt"))
	}
	cli, err := a.find(job)
	if err != nil {
		return Outcome{Conversation: job.Resume}, err
	}
	if cli.name == a.Harness("") {
		job.Model = cmp.Or(job.Model, a.config.Model)
	}
	cli.variable = job.Gateway.Bind(cli.route)
	launch := cli.prepare(job, cli)
	home, err := newHome(job.HostIO, cli, launch.files)
	if err != nil {
		return Outcome{Conversation: job.Resume}, unprepared(err)
	}
	defer home.close()
	if err := home.restore(job.Resume); err != nil {
		return Outcome{}, err
	}

	turn := &turn{harness: cli.harness, onEvent: job.OnEvent}
	stderr := newGate()
	spec := job.Jail
	spec.Args, spec.Gateway, spec.Mounts = launch.args, job.Gateway, home.mounts(job)
	spec.Stdin, spec.Stdout, spec.Stderr = strings.NewReader(launch.stdin), turn, stderr
	if launch.gated {
		spec.Gateway = stderr.guard(cli.route, job.Gateway)
	}
	if cli.Mount.Source != "" {
		spec.Mounts = append(spec.Mounts, cli.Mount)
	}

	limited, cancel := context.WithTimeoutCause(ctx, a.config.Timeout, timedOut(a.config.Timeout))
	defer cancel()
	code, err := a.sandbox.Run(limited, spec)

	if err != nil && !turn.first.IsZero() { // it was killed, with the shell that marks its end
		turn.last = time.Now()
	}
	outcome := Outcome{Answer: turn.answer, Took: turn.last.Sub(turn.first), Conversation: home.save(ctx, cmp.Or(turn.conversation, job.Resume.ID, home.begun()))}
	switch {
	case err != nil && limited.Err() != nil:
		return outcome, context.Cause(limited)
	case err != nil:
		return outcome, jailFailure(err)
	case code == exitUnconfined:
		return outcome, jailFailure(sandbox.Diagnose(string(stderr.tail)))
	case turn.completed:
		return outcome, nil
	case job.Gateway.LastFailure() != nil:
		return outcome, modelFailure(job.Gateway.LastFailure())
	case job.Resume.ID != "" && turn.conversation == "":
		return Outcome{}, fmt.Errorf("%w: %s", ErrNoConversation, stderr.tail)
	default:
		return outcome, cliFailure(code, turn, string(stderr.tail))
	}
}
