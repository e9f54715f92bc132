package agent

import (
	"cmp"
	"strings"
)

// Harness names the CLI that the agent runs, as agent.harness does.
func (a *Agent) Harness() string { return cmp.Or(strings.ToLower(a.config.Harness), "codex") }
