package proof

import (
	"regexp"
	"strings"
)

const (
	maxOutput = 3 << 10
	// maxScanned is far more, so that a secret of many lines is still whole when it is looked for.
	maxScanned = 64 << 10
)

var terminalCodes = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]`)

// Trimmed returns the run as it may be stored and shown: with the end of its
// output, as plain text and without secrets.
func (r Run) Trimmed(redact func(string) string) Run {
	text := strings.TrimSpace(redact(terminalCodes.ReplaceAllString(end(r.Output, maxScanned), "")))
	r.Output = strings.ToValidUTF8(end(text, maxOutput), "")
	return r
}

func end(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return "…" + text[len(text)-size:]
}
