package proof

import (
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/terminal"
)

const (
	maxOutput = 3 << 10
	// maxScanned is far more, so that a secret of many lines is still whole when it is looked for.
	maxScanned = 64 << 10
)

// Trimmed returns the run as it may be stored and shown: with the end of its
// output, as plain text and without secrets.
func (r Run) Trimmed(redact func(string) string) Run {
	text := strings.ReplaceAll(terminal.Plain(terminal.End(r.Output, maxScanned)), "\r", "")
	r.Output = terminal.End(strings.TrimSpace(redact(strings.ToValidUTF8(text, ""))), maxOutput)
	return r
}
