// Package tiers is the sandbox section of the operator's settings, and the
// choice of a task's boundary from it.
//
// Nothing else has a say: not a repository's own file, and not a comment. Tiers
// 3 and 4 hand over the host, so they are granted only to repositories by name,
// and never to code that comes from a fork.
package tiers

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/limits"
	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/tier"
)

// The back ends.
const (
	Local  = "local"
	Docker = "docker"
)

// Config is the sandbox section.
type Config struct {
	Backend string `yaml:"backend"`
	// Tier is that of a repository without a grant, and the most that a fork gets
	// where its repository has 3 or 4.
	Tier      tier.Tier    `yaml:"tier"`
	Memory    limits.Size  `yaml:"memory"`
	CPUs      float64      `yaml:"cpus"`
	Processes limits.Count `yaml:"processes"`
	// Socket and Image are for the docker back end.
	Socket string `yaml:"socket"`
	Image  string `yaml:"image"`
	// Repositories are named OWNER/NAME or, off GitHub, by their URL.
	Repositories map[string]Grant `yaml:"repositories"`
}

// Grant is what one repository gets in place of the section's own tier and image.
type Grant struct {
	Tier  tier.Tier `yaml:"tier"`
	Image string    `yaml:"image"`
}

// Default returns the settings of a server that nobody has configured.
func Default() Config {
	return Config{Backend: Local, Tier: tier.Standard, Memory: 4 << 30, CPUs: 2, Processes: 4096, Socket: "/var/run/docker.sock"}
}

// Normalize implements yamlfile.Normalizer.
func (c *Config) Normalize() error {
	c.Backend, c.Socket = strings.ToLower(c.Backend), strings.TrimPrefix(c.Socket, "unix://")
	const needsDocker = "needs sandbox.backend to be docker"
	switch {
	case c.Backend != Local && c.Backend != Docker:
		return yamlfile.Invalid("backend", "must be local or docker")
	case !c.Tier.Isolates():
		return yamlfile.Invalid("tier", "must be 1 or 2; tiers 3 and 4 hand over the host, and are granted by name under sandbox.repositories")
	case c.Memory < 64<<20:
		return yamlfile.Invalid("memory", "must be at least 64MiB")
	case !(c.CPUs >= 0.1 && c.CPUs <= 4096):
		return yamlfile.Invalid("cpus", "must be from 0.1 to 4096")
	case c.Processes < 64 || c.Processes > 1<<22 && c.Processes != limits.Unlimited:
		return yamlfile.Invalid("processes", "must be from 64 to 4M, or unlimited")
	case !strings.HasPrefix(c.Socket, "/"):
		return yamlfile.Invalid("socket", "must be the absolute path of a Unix socket, since the engine has to be on this host")
	case c.Backend == Docker && c.Image == "":
		return yamlfile.Invalid("backend", "is docker, so sandbox.image must name an image that has sh and git")
	case c.Backend == Local && c.Image != "":
		return yamlfile.Invalid("image", needsDocker)
	}
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(c.Repositories)) {
		switch grant, key := c.Repositories[name], "repositories."+name; {
		case !strings.Contains(name, "/") || strings.Contains(name, "*"):
			return yamlfile.Invalid(key, "must name one repository, as OWNER/NAME")
		case seen[strings.ToLower(name)]:
			return yamlfile.Invalid(key, "is named twice")
		case c.Backend == Local && !grant.Tier.Isolates():
			return yamlfile.Invalid(key+".tier", needsDocker)
		case c.Backend == Local && grant.Image != "":
			return yamlfile.Invalid(key+".image", needsDocker)
		}
		seen[strings.ToLower(name)] = true
	}
	return nil
}

// Engine describes the container engine, or is nil for the local back end.
func (c Config) Engine(dataDir string) *sandbox.Docker {
	if c.Backend != Docker {
		return nil
	}
	return &sandbox.Docker{Socket: c.Socket, Image: c.Image, Dir: filepath.Join(dataDir, "containers")}
}

// Code is one of the things that a task works on.
type Code struct {
	Repository string
	Fork       bool
}

// Choose returns the boundary for a task's code, of which there must be some.
// One jail holds it all, so it gets the lowest tier among them, and the first one's image.
func (c Config) Choose(code ...Code) tier.Boundary {
	chosen := tier.Boundary{Tier: tier.FullAccess, Image: c.grant(code[0].Repository).Image}
	for _, one := range code {
		granted := cmp.Or(c.grant(one.Repository).Tier, c.Tier).OrStandard()
		if one.Fork && !granted.Isolates() {
			granted = c.Tier.OrStandard()
		}
		chosen.Tier = min(chosen.Tier, granted)
	}
	return chosen
}

func (c Config) grant(repository string) Grant {
	for name, grant := range c.Repositories {
		if strings.EqualFold(name, repository) {
			return grant
		}
	}
	return Grant{}
}

// Limits returns the limits of each jail. They are not stored with a task, so
// that raising one helps its retry.
func (c Config) Limits() tier.Limits {
	l := tier.Limits{CPUs: c.CPUs}
	if c.Memory != limits.Unlimited {
		l.Memory = int64(c.Memory)
	}
	if c.Processes != limits.Unlimited {
		l.Processes = int64(c.Processes)
	}
	return l
}

// OutOfMemory says that a command ran out of memory, and what to do about it.
func (c Config) OutOfMemory() string {
	return fmt.Sprintf("A command ran out of memory and was killed. The limit is %s; the operator can raise `sandbox.memory`.", c.Memory)
}

// ErrOutOfMemory is in the chain of the failure of an agent that ran out of memory.
var ErrOutOfMemory = errors.New("out of memory")

// AgentOutOfMemory classifies an agent's run that failed after memory ran out.
func (c Config) AgentOutOfMemory(err error) error {
	return failure.Wrap(errors.Join(ErrOutOfMemory, err), failure.Infrastructure, fmt.Sprintf("The agent ran out of memory, of which it may use %s.", c.Memory),
		"Ask the operator to raise `sandbox.memory`, then use `/agent retry`.")
}
