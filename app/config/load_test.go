package config_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

// inBareDirectory moves to a new directory with the given files, and leaves
// only the given variables set.
func inBareDirectory(t *testing.T, files map[string]string, env ...string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	t.Chdir(dir)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); name != "TMPDIR" {
			t.Setenv(name, "")
		}
	}
	for _, variable := range append(env, "HOME="+dir) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	for name, content := range files {
		check.OK(t, os.WriteFile(name, []byte(content), 0o600))
	}
	return dir
}

func mustLoad(t *testing.T, file string) config.Config {
	t.Helper()
	c, err := config.Load(file)
	check.OK(t, err)
	return c
}

func TestWithoutSettingsTheServerIsLocal(t *testing.T) {
	home := inBareDirectory(t, nil)
	c := mustLoad(t, "")
	if c.Server.Listen() != "127.0.0.1:7777" || c.DataDir != filepath.Join(home, ".local/state/moltenhub") || c.HasApp() || c.File != "" {
		t.Errorf("got %+v", c)
	}
}

func TestFlagThenVariableThenWorkingDirectory(t *testing.T) {
	inBareDirectory(t, map[string]string{"config.yml": "server: {port: 1}", "variable.yml": "server: {port: 2}", "flag.yml": "server: {port: 3}"})
	ports := []int{mustLoad(t, "").Server.Port}
	t.Setenv("MOLTENHUB_CONFIG", "variable.yml")
	ports = append(ports, mustLoad(t, "").Server.Port, mustLoad(t, "flag.yml").Server.Port)
	t.Setenv("MOLTENHUB_PORT", "4")
	if ports = append(ports, mustLoad(t, "flag.yml").Server.Port); !slices.Equal(ports, []int{1, 2, 3, 4}) {
		t.Errorf("got ports %v", ports)
	}
}

func TestUntidySettings(t *testing.T) {
	home := inBareDirectory(t,
		map[string]string{"config.yml": "\uFEFFLog_Level: WARN\r\ndata_dir: ~/d\r\nagent: {timeout: 1h}\r\ngithub: {app: {webhook_secret: from-file}}\r\n"},
		"GITHUB_APP_WEBHOOK_SECRET=", `GITHUB_APP_PRIVATE_KEY=one\ntwo`, "OPENAI_API_KEY=dummy\r", "GH_TOKEN=gh", "GITHUB_TOKEN=github",
		"MOLTENHUB_DATABASE_URL=postgres://user:p%40ss@db.example/db")
	c := mustLoad(t, "")
	if c.LogLevel != "warn" || c.DataDir != filepath.Join(home, "d") || c.Agent.Timeout != time.Hour || c.Agent.Harness != "codex" {
		t.Errorf("got %+v", c)
	}
	for _, secret := range []string{"from-file", "one\ntwo", "dummy", "gh", "p@ss"} {
		if !slices.Contains(c.Secrets(), secret) {
			t.Errorf("the secrets %q lack %q", c.Secrets(), secret)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for _, c := range []struct{ file, variable, want string }{
		{file: "server:\n  prot: 1", want: "line 2"},
		{file: "server: {port: 70000}", want: "server.port"},
		{file: "server: {public_url: hub.example}", want: "server.public_url"},
		{file: "log_level: ''", want: "log_level"},
		{file: "agent: {timeout: 45}", want: "agent.timeout"},
		{file: "tasks: {parallel: 0}", want: "tasks.parallel"},
		{variable: "GITHUB_APP_INTEGRATION_ID=Iv1.abc", want: "numeric ID"},
		{variable: "MOLTENHUB_PORT=http", want: "MOLTENHUB_PORT"},
		{variable: "MOLTENHUB_CONFIG=missing.yml", want: "missing.yml"},
	} {
		t.Run(c.want, func(t *testing.T) {
			inBareDirectory(t, map[string]string{"config.yml": c.file}, strings.Fields(c.variable)...)
			if _, err := config.Load(""); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
