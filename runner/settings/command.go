package settings

import (
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// Command is one step of set-up or verification. A plain string stands for
// a Command with only Run.
type Command struct {
	Run string `json:"run"           yaml:"run"` // for the shell
	Dir string `json:"dir,omitempty" yaml:"dir"` // below the repository's root; empty for the root
	// Paths limit the command to changes that touch them. They start at the
	// repository's root, not at Dir.
	Paths   []string      `json:"paths,omitempty"   yaml:"paths"`
	Timeout time.Duration `json:"timeout,omitempty" yaml:"timeout"` // Resolve leaves none at zero
}

// ShorthandKey implements yamlfile.Shorthand.
func (Command) ShorthandKey() string { return "run" }

// Touches reports whether the command applies to a change of these files. A
// command without Paths always does. In a pattern, * stays within a directory
// and ** crosses them; a pattern that names a directory covers all below it.
func (c Command) Touches(changed []string) bool {
	return len(c.Paths) == 0 || slices.ContainsFunc(c.Paths, func(pattern string) bool {
		below := pattern + "/**"
		return slices.ContainsFunc(changed, func(file string) bool {
			return doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(below, file)
		})
	})
}
