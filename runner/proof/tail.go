package proof

import (
	"bytes"
	"regexp"
	"strings"
)

const (
	// tailSize is far more than is shown, so that a secret of many lines is still whole when it is looked for.
	tailSize  = 64 << 10
	maxOutput = 3 << 10
)

// Tail is a writer that keeps the last lines of what it is given.
type Tail struct {
	data []byte
	cut  bool
}

func (t *Tail) Write(p []byte) (int, error) {
	if t.data = append(t.data, p...); len(t.data) > 2*tailSize {
		t.data, t.cut = bytes.Clone(t.data[len(t.data)-tailSize:]), true
	}
	return len(p), nil
}

func (t *Tail) String() string {
	if _, whole, ok := bytes.Cut(t.data, []byte("\n")); t.cut && ok {
		return string(whole)
	}
	return string(t.data)
}

var terminalCodes = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]`)

// Trimmed returns the run as it may be stored and shown: with the end of its
// output, as plain text and without secrets.
func (r Run) Trimmed(redact func(string) string) Run {
	text := strings.TrimSpace(redact(terminalCodes.ReplaceAllString(r.Output, "")))
	if len(text) > maxOutput {
		text = "…" + text[len(text)-maxOutput:]
	}
	r.Output = strings.ToValidUTF8(text, "")
	return r
}
