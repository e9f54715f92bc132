package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/library"
)

// readEnvironment lays the variables over the settings. An empty variable
// counts as unset, since Compose passes on every one that it lists.
func (c *Config) readEnvironment() error {
	if err := c.readInherited(variable); err != nil {
		return err
	}
	var appID, port string
	for _, v := range []struct {
		name    string
		setting *string
	}{
		{"MOLTENHUB_ADDRESS", &c.Server.Address},
		{"MOLTENHUB_PORT", &port},
		{"MOLTENHUB_DATA_DIR", &c.DataDir},
		{"MOLTENHUB_DATABASE_URL", &c.DatabaseURL},
		{"MOLTENHUB_ADMIN_TOKEN", &c.AdminToken},
		{"OPENAI_API_KEY", &c.OpenAI.APIKey},
		{"OPENAI_BASE_URL", &c.OpenAI.BaseURL},
		{"GITHUB_TOKEN", &c.GitHubToken},
		{"GH_TOKEN", &c.GitHubToken},
		// The names are go-githubapp's. Its own reader takes an empty variable
		// for a value and passes over an invalid number.
		{"GITHUB_WEB_URL", &c.GitHub.WebURL},
		{"GITHUB_V3_API_URL", &c.GitHub.V3APIURL},
		{"GITHUB_V4_API_URL", &c.GitHub.V4APIURL},
		{"GITHUB_APP_INTEGRATION_ID", &appID},
		{"GITHUB_APP_WEBHOOK_SECRET", &c.GitHub.App.WebhookSecret},
		{"GITHUB_APP_PRIVATE_KEY", &c.GitHub.App.PrivateKey},
		{"GITHUB_OAUTH_CLIENT_ID", &c.GitHub.OAuth.ClientID},
		{"GITHUB_OAUTH_CLIENT_SECRET", &c.GitHub.OAuth.ClientSecret},
	} {
		*v.setting = cmp.Or(variable(v.name), *v.setting)
	}
	c.readProviders()
	// Files of variables often hold a key on one line.
	c.GitHub.App.PrivateKey = strings.ReplaceAll(c.GitHub.App.PrivateKey, `\n`, "\n")

	var err error
	if appID != "" {
		if c.GitHub.App.IntegrationID, err = strconv.ParseInt(appID, 10, 64); err != nil {
			return fmt.Errorf("GITHUB_APP_INTEGRATION_ID must be the App's numeric ID, not %q", appID)
		}
	}
	if port != "" {
		if c.Server.Port, err = strconv.Atoi(port); err != nil {
			return fmt.Errorf("MOLTENHUB_PORT must be a number, not %q", port)
		}
	}
	if err := c.readNode(); err != nil {
		return err
	}
	if c.Library, err = library.Load(c.LibraryDir); err != nil {
		return err
	}
	c.DataDir, err = dataDir(c.DataDir)
	return err
}

// dataDir returns the absolute data directory: by default, one in the user's
// state directory.
func dataDir(dir string) (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); dir == "" && filepath.IsAbs(state) {
		return filepath.Join(state, "moltenhub"), nil
	}
	if below, ok := strings.CutPrefix(cmp.Or(dir, "~/.local/state/moltenhub"), "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("find the data directory (set MOLTENHUB_DATA_DIR): %w", err)
		}
		dir = filepath.Join(home, below)
	}
	return filepath.Abs(dir)
}

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }
