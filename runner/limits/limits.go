// Package limits is the operator's limits section, and the words for a limit
// that has been reached. It does no input or output.
//
// Every limit is on by default. Reaching one is a failure that names the
// setting and leaves the task at its step with its work, so a retry goes on
// once the setting has been raised.
package limits

import (
	"fmt"
	"path"
	"regexp"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
)

// Config is the limits section of the operator's settings.
type Config struct {
	// Paused makes every task wait, whatever the stored switch says.
	Paused              bool    `yaml:"paused"`
	Tokens              Budgets `yaml:"tokens"`
	TasksPerUserPerHour Count   `yaml:"tasks_per_user_per_hour"`
	// Teams, if there are any, are those whose members may give commands: each
	// a slug in the repository's organisation, or organisation/slug.
	Teams []string `yaml:"teams"`

	LogSize       Size `yaml:"log_size"`
	DiffSize      Size `yaml:"diff_size"`
	WorkspaceSize Size `yaml:"workspace_size"`

	// ProtectedPaths are never pushed.
	ProtectedPaths Paths `yaml:"protected_paths"`
	// AllowSecretsIn may hold text that only looks like a secret. The server's
	// own values are refused there too.
	AllowSecretsIn Paths `yaml:"allow_secrets_in"`
	// HoldCI keeps CI off a push to a public repository until a writer releases
	// it, if the request includes text by someone without write access.
	HoldCI bool `yaml:"hold_ci"`
}

// Workflows is where GitHub takes a push only with the workflows permission.
const Workflows = ".github/workflows"

// Default returns the limits of a server that nobody has configured.
func Default() Config {
	const million = 1_000_000
	return Config{
		Tokens: Budgets{
			Task:         30 * million,
			Repository:   Periods{Daily: 150 * million, Monthly: 1500 * million},
			Installation: Periods{Daily: 500 * million, Monthly: 5000 * million},
		},
		TasksPerUserPerHour: 30,
		LogSize:             16 << 20,
		DiffSize:            10 << 20,
		WorkspaceSize:       20 << 30,
		ProtectedPaths:      Paths{Workflows, "CODEOWNERS", ".github/CODEOWNERS", "docs/CODEOWNERS", settings.Path, path.Base(settings.Path)},
		HoldCI:              true,
	}
}

var team = regexp.MustCompile(`^@?(\w[\w-]*/)?\w[\w.-]*$`)

// Normalize implements yamlfile.Normalizer.
func (c *Config) Normalize() error {
	for i, name := range c.Teams {
		if !team.MatchString(name) {
			return yamlfile.Invalid(fmt.Sprintf("teams[%d]", i), "%q is not a team's slug, such as maintainers or acme/maintainers", name)
		}
	}
	if err := c.ProtectedPaths.check("protected_paths"); err != nil {
		return err
	}
	return c.AllowSecretsIn.check("allow_secrets_in")
}

// TooManyTasks is the failure of a task that its requester's allowance has no room for.
func (c *Config) TooManyTasks(requester string) error {
	return reached(fmt.Sprintf("%s has reached the limit of tasks in one hour, which is %s.", requester, c.TasksPerUserPerHour),
		"tasks_per_user_per_hour", "Wait, or ask")
}

// DiffTooLarge is the failure of a change that is over the cap.
func (c *Config) DiffTooLarge() error {
	return reached(fmt.Sprintf("The change is larger than %s, so it was not pushed. The work is kept.", c.DiffSize), "diff_size", "Ask")
}

// WorkspaceTooLarge is the failure of a jail whose files are over the cap.
func (c *Config) WorkspaceTooLarge() error {
	return reached(fmt.Sprintf("The workspace grew past %s, so what ran there was stopped. The work is kept.", c.WorkspaceSize), "workspace_size", "Ask")
}

// reached words a limit. ask begins the advice, and ends in that verb.
func reached(cause, key, ask string) error {
	return failure.New(failure.User, cause, fmt.Sprintf("%s the operator to raise `limits.%s`, then use `/agent retry`.", ask, key))
}
