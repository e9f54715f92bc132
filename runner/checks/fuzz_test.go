package checks_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/moltenhub-app/moltenhub/runner/checks"
)

func FuzzExcerpt(f *testing.F) {
	f.Add("2026-01-02T03:04:05.0000000Z \x1b[31mFAIL\x1b[0m: é\r\n##[error]exit 1\n", uint16(40))
	f.Add(strings.Repeat("ok\n", 40)+"error: a\n"+strings.Repeat("é", 600), uint16(200))
	f.Fuzz(func(t *testing.T, log string, limit uint16) {
		got, err := checks.Excerpt(strings.NewReader(log), int(limit))
		if err != nil || len(got) > int(limit) || !utf8.ValidString(got) {
			t.Errorf("Excerpt(%q, %d) = %q, %v; want valid text within the limit", log, limit, got, err)
		}
	})
}
