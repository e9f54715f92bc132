package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/app/reviewwatch"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func TestInheritedNames(t *testing.T) {
	dir := t.TempDir()
	file := func(name, content string) string {
		name = filepath.Join(dir, name)
		check.OK(t, os.WriteFile(name, []byte(content), 0o600))
		return name
	}
	t.Setenv("MOLTENHUB_DATA_DIR", dir)
	t.Setenv("HARNESS_AGENT_HARNESS", "Claude")
	t.Setenv("HARNESS_WORKSPACE_RAM_BASE", "/fast")
	t.Setenv("HARNESS_WORKSPACE_DISK_BASE", "/slow")
	t.Setenv("HARNESS_AGENTS_SEED_PATH", file("AGENTS.md", "Be brief."))
	t.Setenv("HARNESS_RUNTIME_CONFIG_PATH", file("config.json", "\uFEFF"+`{"agent_token": "dummy", // saved
		"dispatcher": {"max_parallel": 7, "min_parallel": 0},
		"review_watch": {"enabled": false, "poll_interval_ms": 3600000, "review_level": "LOW", "writeback": "off",
			"auto_merge": true, "merge_method": "rebase", "response_mode": "caveman", "delete_merged_branches": true}}`))
	c, err := config.LoadNamed(file("config.yml", "agent: {harness: codex}\ntasks: {parallel: 2, poll: 9s}"))
	check.OK(t, err)
	got := []any{c.Agent.Harness, c.Workspaces.PreferredBase, c.Defaults.Agent.Instructions, c.Tasks.Parallel, c.Tasks.Poll, c.Defaults.Review.Level, c.ReviewWatch}
	want := []any{"claude", "/fast", "Be brief.", 7, 9 * time.Second, settings.Low, reviewwatch.Config{
		Poll: time.Hour, Writeback: "off", AutoMerge: true, MergeMethod: "rebase", ResponseMode: settings.Full,
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestInheritedFaultsNameTheKey(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		`{"review_watch": {"poll_interval_ms": 10}}`: "review_watch.poll_interval_ms: review_watch.poll: must be at least 5s",
		`{"dispatcher": {"max_parallel": "many"}}`:   "dispatcher.max_parallel: ",
		`{"agent_token": hunter2}`:                   "it is not a JSON object",
	} {
		c := config.Default()
		if err := c.Inherit([]byte(content)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}
