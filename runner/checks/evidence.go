package checks

import (
	"slices"
	"strings"
)

// Evidence is what a failed check has to say for itself. All of its text comes
// from the repository's own code and is untrusted.
type Evidence struct {
	Check       Check
	Summary     string
	Annotations []Annotation
	Log         string // see Excerpt; empty if there is none or it has expired
}

// Annotation is a check's remark on a line.
type Annotation struct {
	Path    string
	Line    int
	Message string
}

// LostRunner reports whether a job's annotations blame the machine that ran it.
// Actions concludes such a job as a plain failure and says so nowhere else.
func LostRunner(annotations []Annotation) bool {
	return slices.ContainsFunc(annotations, func(a Annotation) bool {
		return strings.Contains(a.Message, "lost communication with the server") ||
			strings.Contains(a.Message, "runner has received a shutdown signal") ||
			strings.Contains(a.Message, "was not acquired by Runner")
	})
}
