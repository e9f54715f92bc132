package sandbox

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/moltenhub-app/moltenhub/sandbox/canary"
)

// Finding is the outcome of one of Probe's checks.
type Finding = canary.Finding

// Probe plants canaries below scratchDir and looks for them from where an agent's
// commands run: in Codex's sandbox, in a jail. It leaves nothing behind. The error
// is an [*UnavailableError] when either layer cannot start.
func (s *Sandbox) Probe(ctx context.Context, scratchDir string) (_ []Finding, err error) {
	site, err := canary.Plant(scratchDir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, site.Close()) }()

	const script = `mkdir "$CODEX_HOME" && printf %s "$1" >"$CODEX_HOME/config.toml" && exec "$0" sandbox -- sh -c "$2"`
	const config = `default_permissions = "task"
permissions.task = {filesystem = {":root" = "read", "/task" = "write"}, network = {enabled = true}}`
	var stdout, stderr strings.Builder
	code, err := s.Run(ctx, Spec{
		Args: []string{"sh", "-c", script, s.Codex(), config, site.Script(Self)},
		Dir:  "/task",
		Env:  []string{"CODEX_HOME=/home/codex"},
		Mounts: []Mount{
			{Source: site.Checkout, Target: "/task", Mode: Writable},
			{Source: filepath.Join(site.Checkout, ".git"), Target: "/task/.git"},
			{Source: site.Home, Target: "/home", Mode: Writable},
		},
		Gateway: http.NotFoundHandler(),
		Stdout:  &stdout,
		Stderr:  &stderr,
	})
	switch {
	case err != nil:
		return nil, err
	case code != 0:
		return nil, Diagnose(stderr.String())
	}
	return site.Findings(stdout.String())
}
