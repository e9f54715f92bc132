// Package config reads the operator's settings.
//
// Each section is declared by the package that uses it. This package only puts
// them together, with their defaults, and lays the file and then the
// environment over those.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/palantir/go-githubapp/githubapp"
	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/app/reviewwatch"
	"github.com/moltenhub-app/moltenhub/app/speech"
	"github.com/moltenhub-app/moltenhub/runner"
	"github.com/moltenhub-app/moltenhub/runner/admission"
	"github.com/moltenhub-app/moltenhub/runner/agent"
	"github.com/moltenhub-app/moltenhub/runner/furnish"
	"github.com/moltenhub-app/moltenhub/runner/library"
	"github.com/moltenhub-app/moltenhub/runner/limits"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
	"github.com/moltenhub-app/moltenhub/runner/spend"
	"github.com/moltenhub-app/moltenhub/runner/tiers"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

// Config is the operator's settings.
type Config struct {
	Server      Server            `yaml:"server"`
	Dashboard   Dashboard         `yaml:"dashboard"`
	LogLevel    string            `yaml:"log_level"`
	DataDir     string            `yaml:"data_dir"`
	DatabaseURL string            `yaml:"database_url"`
	GitHub      githubapp.Config  `yaml:"github"`
	Accounts    []string          `yaml:"accounts"`
	Agent       agent.Config      `yaml:"agent"`
	Sandbox     tiers.Config      `yaml:"sandbox"`
	Tasks       runner.Config     `yaml:"tasks"`
	Dispatcher  admission.Config  `yaml:"dispatcher"`
	Workspaces  Workspaces        `yaml:"workspaces"`
	Network     gateway.Config    `yaml:"network"`
	Defaults    settings.Settings `yaml:"defaults"`
	Ceilings    settings.Ceilings `yaml:"ceilings"`
	Limits      limits.Config     `yaml:"limits"`
	Assets      furnish.Config    `yaml:"assets"`
	Prices      spend.Prices      `yaml:"prices"`

	ReviewWatch reviewwatch.Config `yaml:"review_watch"`
	Speech      speech.Server      `yaml:"speech"`
	// DefaultRepository is what Studio's repository field starts with.
	DefaultRepository string `yaml:"default_repository"`

	// LibraryDir holds the operator's own library tasks.
	LibraryDir string           `yaml:"library_dir"`
	Library    *library.Library `yaml:"-"`

	// File is where the settings came from; empty if there was no file.
	File string `yaml:"-"`
	// Stored is what filled the gaps in the settings.
	Stored Stored `yaml:"-"`
	// These come from the environment alone.
	OpenAI      gateway.Provider `yaml:"-"`
	Anthropic   gateway.Provider `yaml:"-"`
	Augment     gateway.Provider `yaml:"-"`
	Logins      Logins           `yaml:"-"`
	GitHubToken string           `yaml:"-"`
	AdminToken  string           `yaml:"-"`
}

// Server says where the server listens and how it stops.
type Server struct {
	Address   string `yaml:"address"`
	Port      int    `yaml:"port"`
	PublicURL string `yaml:"public_url"`
	Role      Role   `yaml:"role"`
	// ShutdownGrace is how long running agents may go on after SIGTERM.
	ShutdownGrace time.Duration `yaml:"shutdown_grace"`
}

// Listen returns the address to listen on.
func (s Server) Listen() string { return net.JoinHostPort(s.Address, strconv.Itoa(s.Port)) }

// Workspaces says where checkouts live and how long a failed task's is kept.
type Workspaces struct {
	PreferredBase string        `yaml:"preferred_base"`
	Keep          time.Duration `yaml:"keep"`
	// Guest is set by the commands that run without a server.
	Guest bool `yaml:"-"`
}

// Default returns the settings of a server that nobody has configured.
func Default() Config {
	return Config{
		Server:     Server{Address: "127.0.0.1", Port: 7777, Role: RoleAll, ShutdownGrace: time.Minute},
		LogLevel:   "info",
		GitHub:     githubapp.Config{WebURL: "https://github.com", V3APIURL: "https://api.github.com", V4APIURL: "https://api.github.com/graphql"},
		Agent:      agent.Config{Harness: "codex", Timeout: agent.DefaultTimeout},
		Sandbox:    tiers.Default(),
		Tasks:      runner.Config{Parallel: admission.NewMachine(os.DirFS("/")).Capacity(), Poll: time.Minute, Retention: 30 * 24 * time.Hour},
		Dispatcher: admission.Default(),
		Workspaces: Workspaces{Keep: 24 * time.Hour},
		Defaults:   settings.Default(),
		Ceilings:   settings.DefaultCeilings(),
		Limits:     limits.Default(),
		Assets:     furnish.Default(),
		Speech:     speech.Default(),

		ReviewWatch: reviewwatch.Default(),
	}
}

// Load reads the named file, else $MOLTENHUB_CONFIG, else ./config.yml if
// there is one, and then the environment.
func Load(file string) (Config, error) { return load(file, "config.yml") }

// LoadNamed is Load without the look at ./config.yml.
func LoadNamed(file string) (Config, error) { return load(file, "") }

func load(file, usual string) (Config, error) {
	c := Default()
	named := cmp.Or(file, os.Getenv("MOLTENHUB_CONFIG"))
	file = cmp.Or(named, usual)
	data, err := os.ReadFile(file)
	switch {
	case err == nil:
		if err := yamlfile.Decode(data, &c); err != nil {
			return Config{}, fmt.Errorf("%s: %w", file, err)
		}
		if c.File, err = filepath.Abs(file); err != nil {
			return Config{}, err
		}
	case named != "" || !errors.Is(err, fs.ErrNotExist):
		return Config{}, fmt.Errorf("read settings: %w", err)
	}
	if err := c.readEnvironment(); err != nil {
		return Config{}, err
	}
	if err := c.FillFromStored(); err != nil {
		return Config{}, err
	}
	if _, err := settings.Resolve(c.Defaults, c.Ceilings); err != nil {
		return Config{}, err
	}
	return c, nil
}

// Normalize implements yamlfile.Normalizer.
func (c *Config) Normalize() error {
	c.Server.PublicURL = strings.TrimRight(c.Server.PublicURL, "/")
	c.LogLevel, c.Agent.Harness = strings.ToLower(c.LogLevel), strings.ToLower(c.Agent.Harness)
	public, urlErr := url.Parse(c.Server.PublicURL)
	level, levelErr := zerolog.ParseLevel(c.LogLevel)
	for _, rule := range []struct {
		key   string
		holds bool
		must  string
	}{
		{"server.port", c.Server.Port >= 0 && c.Server.Port <= 65535, "be from 0 to 65535"},
		{"server.public_url", c.Server.PublicURL == "" || urlErr == nil && public.Host != "" && (public.Scheme == "https" || public.Scheme == "http"), "be an http or https URL"},
		{"server.shutdown_grace", c.Server.ShutdownGrace >= 0, "not be negative"},
		{"log_level", levelErr == nil && level >= zerolog.DebugLevel && level <= zerolog.ErrorLevel, "be debug, info, warn or error"},
		{"agent.timeout", c.Agent.Timeout > 0, "be more than zero"},
		{"tasks.parallel", c.Tasks.Parallel >= 1 && c.Tasks.Parallel <= 1000, "be from 1 to 1000"},
		{"tasks.poll", c.Tasks.Poll > 0, "be more than zero"},
		{"tasks.retention", c.Tasks.Retention > 0, "be more than zero"},
		{"workspaces.keep", c.Workspaces.Keep >= 0, "not be negative"},
	} {
		if !rule.holds {
			return yamlfile.Invalid(rule.key, "must %s", rule.must)
		}
	}
	if err := c.Network.Validate(); err != nil {
		return yamlfile.Invalid("network", "%v", err)
	}
	return nil
}

// HasApp reports whether a GitHub App's credentials are set.
func (c *Config) HasApp() bool {
	return c.GitHub.App.IntegrationID != 0 || c.GitHub.App.PrivateKey != ""
}

// Secrets returns every secret value among the settings.
func (c *Config) Secrets() []string {
	values := []string{c.GitHub.App.PrivateKey, c.GitHub.App.WebhookSecret, c.GitHub.OAuth.ClientSecret, c.GitHubToken, c.OpenAI.APIKey, c.AdminToken}
	values = append(values, c.providerSecrets()...)
	if database, err := url.Parse(c.DatabaseURL); err == nil {
		password, _ := database.User.Password()
		values = append(values, password)
	}
	for _, credential := range c.Network.Credentials {
		values = append(values, credential.Token, credential.Password)
	}
	return values
}
