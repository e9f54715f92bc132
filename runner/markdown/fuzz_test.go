package markdown_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/moltenhub-app/moltenhub/runner/markdown"
)

func addSeeds(f *testing.F) {
	for _, seed := range append([]string{
		"/agent stop", "@maintainer fixes #1", "![a](https://example.com/a.png)", "```go\nx", "> - `a\n\n    b", "| a |\n|-|\n| <img src=x> |", "<details><!-- a -->", "a\r\n~~~\r\n",
	}, hidden...) {
		f.Add(seed)
	}
}

func FuzzVisible(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, md string) {
		if got := markdown.Visible(md); !utf8.ValidString(got) || strings.ContainsAny(got, "\x00\u200b\u202e\U000e0041") {
			t.Errorf("Visible(%q) = %q, which has invalid or invisible characters", md, got)
		}
		if got := markdown.Visible("<!-- UNSEEN -->\n\n" + md); strings.Contains(got, "UNSEEN") && !strings.Contains(markdown.Visible(md), "UNSEEN") {
			t.Errorf("%q brings out a comment before it: %q", md, got)
		}
	})
}

func FuzzInert(f *testing.F) {
	addSeeds(f)
	live := regexp.MustCompile(`(?im)<!--|^\s*/agent(\s|$)|\bfixes[: ]*#1`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, limit := range []int{40, 2000} {
			got := markdown.Inert(text, limit)
			switch page := toHTML(got + "\n\nEND"); {
			case len(got) > limit || !utf8.ValidString(got):
				t.Errorf("%q is not valid text within %d bytes", got, limit)
			case live.MatchString(got):
				t.Errorf("%q holds a marker, a command or a closing keyword", got)
			case strings.Contains(page, "<img") || !strings.HasSuffix(page, "<p>END</p>\n"):
				t.Errorf("%q loads an image or swallows what follows: %q", got, page)
			}
		}
	})
}
