package doctor

import (
	"context"
	"errors"
	"fmt"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/runner/agent"
	"github.com/moltenhub-app/moltenhub/runner/login"
)

// Credential says what pays for a harness's model calls, or returns why nothing can.
func Credential(cfg config.Config, status login.Status, harness string) (string, error) {
	variable, key := cfg.KeyFor(harness)
	missing := variable + " is not set"
	if harness == agent.Codex {
		switch {
		case status.Rejection != nil:
			return "", status.Rejection
		case status.SignedIn:
			return "codex is signed in to a subscription", nil
		}
		missing += ", and there is no Codex login that this command can use"
	}
	if key == "" {
		return "", errors.New(missing)
	}
	if key == cfg.Stored.Keys[variable] {
		return fmt.Sprintf("a key is set for %s, on the set-up page", harness), nil
	}
	return fmt.Sprintf("a key is set for %s, in %s", harness, variable), nil
}

// agents checks the CLI and the credential of each harness that is in use by default.
func (p Patient) agents(ctx context.Context) (results []Result) {
	status, err := p.LoginStatus(ctx, p.Config)
	if err != nil {
		results = []Result{{"model", Warn, "the Codex login cannot be checked: " + err.Error()}}
	}
	for _, harness := range p.Config.Harnesses() {
		if err := p.installed(harness); err != nil {
			results = append(results, outcome("agent", "", err)...)
		}
		detail, err := Credential(p.Config, status, harness)
		results = append(results, outcome("model", detail, err)...)
	}
	return results
}

// installed is silent about a host on which no agent can run, which the check of the sandbox reports.
func (p Patient) installed(harness string) error {
	if box, err := p.Sandbox(p.Config); err == nil {
		if speaker, err := agent.New(p.Config.Agent, box); err == nil {
			return speaker.Installed(harness, "")
		}
	}
	return nil
}
