package report

import (
	"fmt"
	"path"
	"strings"
)

// Omissions are things of one kind that were left out, by reason.
type Omissions struct {
	reasons []string
	names   map[string][]string
}

// Add records something with a public reason.
func (o *Omissions) Add(name, reason string) {
	if o.names == nil {
		o.names = map[string][]string{}
	}
	if o.names[reason] == nil {
		o.reasons = append(o.reasons, reason)
	}
	o.names[reason] = append(o.names[reason], name)
}

// Note words them as one item of a Markdown list, or "" if there are none.
func (o *Omissions) Note(heading string) string {
	const mostReasons = 10
	if len(o.reasons) == 0 {
		return ""
	}
	lines := []string{heading}
	for _, reason := range o.reasons[:min(len(o.reasons), mostReasons)] {
		lines = append(lines, Names(o.names[reason])+": "+strings.TrimSuffix(reason, ".")+".")
	}
	if more := len(o.reasons) - mostReasons; more > 0 {
		lines = append(lines, fmt.Sprintf("Others, for %d more reasons.", more))
	}
	return strings.Join(lines, "\n  - ")
}

// Screenshot is an image in a commit.
type Screenshot struct{ Path, URL string }

// Screenshots returns the comment that shows a pull request's screenshots.
func Screenshots(commit string, shots []Screenshot, left *Omissions) string {
	parts := []string{"**Screenshots** at " + commit}
	for _, shot := range shots {
		parts = append(parts, fmt.Sprintf("%s\n\n![Screenshot](<%s>)", code(path.Base(shot.Path)), shot.URL))
	}
	if note := left.Note("Not shown:"); note != "" {
		parts = append(parts, note)
	} else if len(shots) == 0 {
		parts = append(parts, "The pull request no longer has any.")
	}
	return strings.Join(parts, "\n\n")
}
