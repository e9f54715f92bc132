package limits_test

import (
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/limits"
	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
)

func TestAmounts(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]limits.Count{
		"20": 20, "1,500": 1500, "2_000_000": 2e6, "500k": 5e5, "1.5M": 15e5, "2G": 2e9, "Unlimited": limits.Unlimited,
	} {
		c := limits.Default()
		if err := yamlfile.Decode([]byte("tokens:\n  task: "+text), &c); err != nil || c.Tokens.Task != want {
			t.Errorf("%s: got %d, %v; want %d", text, c.Tokens.Task, err, want)
		}
	}
}

func TestBadSettingsNameTheirKey(t *testing.T) {
	t.Parallel()
	for text, key := range map[string]string{
		"tokens: {task: 0}":                 "tokens.task",
		"tokens: {task: -5}":                "tokens.task",
		"tokens: {repository: {daily: 2B}}": "tokens.repository.daily",
		"diff_size: large":                  "diff_size",
		"workspace_size: 9EiB":              "workspace_size",
		"teams: [core, 'a b']":              "teams[1]",
		"teams: ['../admin']":               "teams[0]",
		"protected_paths: ['[']":            "protected_paths[0]",
		"allow_secrets_in: ['']":            "allow_secrets_in[0]",
	} {
		c := limits.Default()
		if err := yamlfile.Decode([]byte(text), &c); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v, want an error at %s", text, err, key)
		}
	}
}

func TestEachBudgetIsOnByDefault(t *testing.T) {
	t.Parallel()
	budgets := limits.Default().Tokens
	for key, part := range map[string]func(*limits.Budgets) *limits.Count{
		"task":                 func(b *limits.Budgets) *limits.Count { return &b.Task },
		"repository.daily":     func(b *limits.Budgets) *limits.Count { return &b.Repository.Daily },
		"repository.monthly":   func(b *limits.Budgets) *limits.Count { return &b.Repository.Monthly },
		"installation.daily":   func(b *limits.Budgets) *limits.Count { return &b.Installation.Daily },
		"installation.monthly": func(b *limits.Budgets) *limits.Count { return &b.Installation.Monthly },
	} {
		var used limits.Budgets
		*part(&used) = *part(&budgets) - 1
		if err := budgets.Admit(used); err != nil {
			t.Errorf("%s with one token left: %v", key, err)
		}
		*part(&used)++
		if err := budgets.Admit(used); err == nil || !strings.Contains(failure.Of(err).Next, "`limits.tokens."+key+"`") {
			t.Errorf("%s used up: got %v, want a failure that names it", key, err)
		}
	}
}

func TestPaths(t *testing.T) {
	t.Parallel()
	paths := append(limits.Paths{"/Deploy/", "**/*.tf"}, limits.Default().ProtectedPaths...)
	for file, want := range map[string]bool{
		".github/workflows/ci.yml": true, ".GitHub/Workflows/a/b.yml": true, ".github/workflows": true, ".github": true,
		"codeowners": true, "docs/CODEOWNERS": true, ".github/moltenhub.yml": true, "moltenhub.yml": true,
		"deploy/prod/values": true, "main.tf": true, "a/b/c.tf": true,
		".github/workflows.md": false, "docs/index.md": false, "src/CODEOWNERS": false, "deployment": false, "main.go": false,
	} {
		if got := paths.Match(file); got != want {
			t.Errorf("%s: got %t, want %t", file, got, want)
		}
	}
}
