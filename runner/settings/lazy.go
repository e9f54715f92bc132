package settings

import (
	"regexp"
	"sync"
)

// pattern is compiled on first use. Counted repeats are slow to compile, and
// the binary starts again in every jail.
type pattern func() *regexp.Regexp

func lazy(expression string) pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// MatchString reports whether text contains a match.
func (p pattern) MatchString(text string) bool { return p().MatchString(text) }
