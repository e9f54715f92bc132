package settings

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

// Ceilings are the most that the operator lets a repository ask for.
type Ceilings struct {
	Network        NetworkCeilings `yaml:"network"`
	Repairs        int             `yaml:"repairs"`
	ReviewLevel    Level           `yaml:"review_level"`
	Models         []string        `yaml:"models"`          // empty: any
	Harnesses      []string        `yaml:"harnesses"`       // empty: any
	CommandTimeout time.Duration   `yaml:"command_timeout"` // for set-up, verification and services
	ChecksTimeout  time.Duration   `yaml:"checks_timeout"`
	// AutoMerge permits review.auto_merge. Asking without it is no error, so
	// that the refusal can be reported where the merge would have happened.
	AutoMerge bool `yaml:"auto_merge"`
}

// NetworkCeilings are the widest networks that a repository may choose.
type NetworkCeilings struct {
	Setup Reach `yaml:"setup"`
	Agent Reach `yaml:"agent"`
}

// Reach is a ceiling on a network. From narrow to wide it is written as none,
// packages, a list of hosts, the word hosts (any list), or public.
type Reach struct {
	Network  gateway.Network
	AnyHosts bool
}

const anyHosts = "hosts"

// DefaultCeilings leave a repository free, except to give the agent the whole
// internet or to merge.
func DefaultCeilings() Ceilings {
	return Ceilings{
		Network:        NetworkCeilings{Setup: Reach{Network: gateway.Network{Mode: gateway.Public}}, Agent: Reach{AnyHosts: true}},
		Repairs:        10,
		ReviewLevel:    High,
		CommandTimeout: 2 * time.Hour,
		ChecksTimeout:  24 * time.Hour,
	}
}

// Allows reports whether a repository may choose the network.
func (r Reach) Allows(n gateway.Network) bool {
	switch {
	case r.AnyHosts:
		return n.Mode != gateway.Public
	case n.Mode == gateway.Packages:
		return r.Network.Mode != gateway.None
	default:
		return n.Within(r.Network)
	}
}

func (r Reach) String() string {
	if r.AnyHosts {
		return "packages or a list of hosts"
	}
	return r.Network.String()
}

// UnmarshalYAML reads a network, or the word hosts.
func (r *Reach) UnmarshalYAML(node *yaml.Node) error {
	*r = Reach{}
	if node.Kind == yaml.ScalarNode {
		word, err := oneOf(node.Value, "none", "packages", anyHosts, "public")
		if r.AnyHosts = word == anyHosts; err != nil || r.AnyHosts {
			return err
		}
	}
	return r.Network.UnmarshalYAML(node)
}

// Normalize puts the ceilings in their standard form and reports the first
// invalid one. yamlfile.Decode calls it.
func (c *Ceilings) Normalize() error {
	var r rules
	r.require(c.Repairs >= 0, "repairs", "must not be negative")
	choose(&r, "review_level", &c.ReviewLevel, Off, Low, Medium, High)
	r.each("models", &c.Models, r.model)
	r.each("harnesses", &c.Harnesses, r.harness)
	r.require(c.CommandTimeout > 0, "command_timeout", "must be more than zero")
	r.require(c.ChecksTimeout > 0, "checks_timeout", "must be more than zero")
	return r.err
}

// Check reports the first of the settings that is above its ceiling.
func (c Ceilings) Check(s Settings) error {
	var r rules
	within := func(ok bool, key string, value any, ceiling string, limit any) {
		if !ok && r.err == nil {
			r.err = yamlfile.Invalid(key, "%.100s is not allowed on this server, where ceilings.%s is %v", fmt.Sprint(value), ceiling, limit)
		}
	}
	listed := func(key, value, ceiling string, allowed []string) {
		within(value == "" || len(allowed) == 0 || slices.Contains(allowed, value), key, value, ceiling, strings.Join(allowed, ", "))
	}
	timeout := func(list string, i int, value time.Duration) {
		within(value <= c.CommandTimeout, item(list, i)+".timeout", value, "command_timeout", c.CommandTimeout)
	}
	for i, command := range s.Setup {
		timeout("setup", i, command.Timeout)
	}
	for i, command := range s.Verify {
		timeout("verify", i, command.Timeout)
	}
	for i, service := range s.Services {
		timeout("services", i, service.Timeout)
	}
	within(c.Network.Setup.Allows(s.Network.Setup), "network.setup", s.Network.Setup, "network.setup", c.Network.Setup)
	within(c.Network.Agent.Allows(s.Network.Agent), "network.agent", s.Network.Agent, "network.agent", c.Network.Agent)
	within(s.Test.Timeout <= c.CommandTimeout, "test.timeout", s.Test.Timeout, "command_timeout", c.CommandTimeout)
	within(s.Test.Repairs <= c.Repairs, "test.repairs", s.Test.Repairs, "repairs", c.Repairs)
	within(s.Checks.Repairs <= c.Repairs, "checks.repairs", s.Checks.Repairs, "repairs", c.Repairs)
	within(s.Checks.Grace <= c.ChecksTimeout, "checks.grace", s.Checks.Grace, "checks_timeout", c.ChecksTimeout)
	within(s.Checks.Timeout <= c.ChecksTimeout, "checks.timeout", s.Checks.Timeout, "checks_timeout", c.ChecksTimeout)
	within(s.Review.Level.Passes() <= c.ReviewLevel.Passes(), "review.level", s.Review.Level, "review_level", c.ReviewLevel)
	listed("review.harness", s.Review.Harness, "harnesses", c.Harnesses)
	listed("review.model", s.Review.Model, "models", c.Models)
	listed("agent.model", s.Agent.Model, "models", c.Models)
	listed("agent.harness", s.Agent.Harness, "harnesses", c.Harnesses)
	return r.err
}
