// Package terminal turns what a command has printed into text for a page, a
// comment or a prompt.
package terminal

import (
	"regexp"
	"strings"
)

// codes are colours and cursor movements, titles and links, and lone controls.
var codes = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b\n]*(\a|\x1b\\)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]`)

// Plain removes what a terminal would act on, except tabs and both kinds of line ending.
func Plain(output string) string {
	// Most output has none, and this is many times quicker than the pattern.
	if !strings.ContainsFunc(output, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' && r != '\r' || r == '\x7f' }) {
		return output
	}
	return codes.ReplaceAllString(output, "")
}

// End returns the last size bytes of an output, which say the most, after an
// ellipsis if there were more.
func End(output string, size int) string {
	if len(output) <= size {
		return output
	}
	return "…" + strings.ToValidUTF8(output[len(output)-size:], "")
}
