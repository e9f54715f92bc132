package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/agent"
	"github.com/moltenhub-app/moltenhub/runner/login"
	"github.com/moltenhub-app/moltenhub/runner/vault"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/anthropic"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/augment"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/openai"
)

// Logins says how the subscription login is kept. It comes from the environment alone.
type Logins struct {
	login.Config
	SecretKey string
	// DatabaseURL is the server's, even for a command whose tasks have a database of their own.
	DatabaseURL string
}

// readProviders reads the variables of the login, Claude and Auggie. Of Claude's
// credentials, the last that is set wins, as it does for Claude itself.
func (c *Config) readProviders() {
	c.Logins = Logins{
		Config:    login.Config{Issuer: variable("MOLTENHUB_CODEX_ISSUER"), BaseURL: strings.TrimRight(variable("MOLTENHUB_CODEX_BASE_URL"), "/")},
		SecretKey: variable(vault.KeyVariable), DatabaseURL: c.DatabaseURL,
	}
	c.Anthropic.BaseURL, c.Augment.APIKey = variable("ANTHROPIC_BASE_URL"), variable(augment.SessionVariable)
	for _, name := range []string{anthropic.LongLivedVariable, anthropic.KeyVariable, anthropic.BearerVariable} {
		if key := variable(name); key != "" {
			c.Anthropic.APIKey, c.Anthropic.Variable = key, name
		}
	}
}

// Harnesses returns the harness that writes changes by default and then, if it
// is another, the one that reviews them.
func (c *Config) Harnesses() []string {
	author := cmp.Or(c.Defaults.Agent.Harness, c.Agent.Harness, agent.Codex)
	return slices.Compact([]string{author, cmp.Or(c.Defaults.Review.Harness, author)})
}

func (c *Config) provider(harness string) (_ *gateway.Provider, variable string) {
	switch harness {
	case agent.Claude:
		return &c.Anthropic, cmp.Or(c.Anthropic.Variable, anthropic.KeyVariable)
	case agent.Auggie:
		return &c.Augment, augment.SessionVariable
	default:
		return &c.OpenAI, openai.KeyVariable
	}
}

// KeyFor returns the variable that holds a harness's key, and the key.
func (c *Config) KeyFor(harness string) (variable, key string) {
	provider, variable := c.provider(harness)
	return variable, provider.APIKey
}

// ModelKey is KeyFor the default harness.
func (c *Config) ModelKey() (variable, key string) { return c.KeyFor(c.Harnesses()[0]) }

// UseModelKey sets the default harness's key.
func (c *Config) UseModelKey(key string) {
	provider, _ := c.provider(c.Harnesses()[0])
	provider.APIKey = key
}

// fillKeys gives each harness that has no key its stored one.
func (c *Config) fillKeys(stored map[string]string) {
	for _, harness := range []string{agent.Codex, agent.Claude, agent.Auggie} {
		provider, variable := c.provider(harness)
		provider.APIKey = cmp.Or(provider.APIKey, stored[variable])
	}
}

func (c *Config) providerSecrets() []string {
	session, _ := augment.ParseSession(c.Augment.APIKey) // the gateway reports a broken one
	return []string{c.Anthropic.APIKey, session.Token, c.Logins.SecretKey}
}
