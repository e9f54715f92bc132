package agent

import (
	"path"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/sandbox"
)

const (
	// stateDir is the part of the home that a guest may write.
	stateDir = "state"
	// instructionsFile, in the home, holds Job.Instructions.
	instructionsFile = "instructions.md"
	// placeholder stands where a guest wants its credential.
	placeholder = "held-by-the-gateway"
)

// guest is a CLI other than Codex. It runs whole inside `codex sandbox`, under
// the profile that Codex's own commands get.
type guest struct {
	// reserved begins the names of the variables that steer the CLI. The job's are dropped.
	reserved []string
	env      []string
	args     []string
}

func (g guest) launch(job Job, cli cli) launch {
	state, start := inHome(stateDir), confined(job, cli, startGuest) // which unsets all of the job's variables
	job.Jail.Env = append(slices.DeleteFunc(slices.Clone(job.Jail.Env), func(variable string) bool {
		return slices.ContainsFunc(g.reserved, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	}), g.env...)
	job.Jail.Mounts = append(slices.Clip(job.Jail.Mounts), sandbox.Mount{Target: state, Mode: sandbox.Writable})
	job.Writable = append(slices.Clip(job.Writable), state)
	job.Model = "" // it is not one of Codex's
	return launch{
		files: map[string][]byte{"config.toml": codexConfig(job), instructionsFile: []byte(job.Instructions)},
		args:  slices.Concat(start, []string{cli.codex, "sandbox", "--", cli.Path}, g.args),
	}
}

func inHome(name string) string { return path.Join(jailHome, name) }
