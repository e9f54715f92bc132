package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/tier"
	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

// The settings of each tier are tried in an ordinary jail, so nothing here is privileged.
func TestOnlyTheUpperTiersLackTheInnerSandbox(t *testing.T) {
	t.Parallel()
	bin, err := tools.AgentBin()
	if err != nil {
		t.Fatal(err)
	}
	box, err := sandbox.New(sandbox.Options{Path: bin})
	if err != nil {
		t.Fatal(err)
	}
	for level, confines := range map[tier.Tier]bool{0: true, 1: true, 2: true, 3: false, 4: false, 5: true} {
		var job Job
		job.Jail.Enclose(tier.Boundary{Tier: level}, tier.Limits{})
		home := t.TempDir()
		if err := os.WriteFile(filepath.Join(home, "config.toml"), codexConfig(job), 0o600); err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		_, err := box.Run(t.Context(), sandbox.Spec{
			Args:   append(confined(job, cli{codex: box.Codex()}, startGuest), box.Codex(), "sandbox", "--", "sh", "-c", "touch "+inHome("stray")+" || echo confined"),
			Mounts: []sandbox.Mount{{Source: home, Target: jailHome, Mode: sandbox.Writable}},
			Stdout: &out, Stderr: &out,
		})
		_, missing := os.Stat(filepath.Join(home, "stray"))
		if err != nil || (missing != nil) != confines || strings.Contains(out.String(), "confined") != confines {
			t.Errorf("tier %d: got %v and %q, want confined %t", level, err, &out, confines)
		}
	}
}
