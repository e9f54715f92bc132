package limits

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
)

// Paths are patterns from a repository's root, in any letter case. A * stays
// within one name, a ** crosses directories, and a directory stands for all
// that is in it.
type Paths []string

// Match reports whether a pattern covers a file. A file or link in the place of
// a pattern's directory is covered too, since it decides what is found there.
func (p Paths) Match(file string) bool {
	file = strings.ToLower(file)
	return slices.ContainsFunc(p, func(pattern string) bool {
		pattern = standard(pattern)
		return doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern+"/**", file) || strings.HasPrefix(pattern, file+"/")
	})
}

func standard(pattern string) string { return path.Clean("/" + strings.ToLower(pattern))[1:] }

func (p Paths) check(key string) error {
	for i, pattern := range p {
		if clean := standard(pattern); clean == "" || !doublestar.ValidatePattern(clean) {
			return yamlfile.Invalid(fmt.Sprintf("%s[%d]", key, i), "%q is not a path pattern, such as deploy or **/*.tf", pattern)
		}
	}
	return nil
}
