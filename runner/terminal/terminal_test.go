package terminal_test

import (
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/terminal"
)

func TestPlain(t *testing.T) {
	t.Parallel()
	for output, want := range map[string]string{
		"ok\té\r\n":                              "ok\té\r\n",
		"\x1b[1;31mFAIL\x1b[0m\x1b[?25l":         "FAIL",
		"\x1b]8;;file:///a\x1b\\a.go\x1b]8;;\a:": "a.go:",
		"\x1b]0;never ended\nkept\a":             "]0;never ended\nkept",
		"a\x00b\bc":                              "abc",
		"a\x7f":                                  "a",
	} {
		if got := terminal.Plain(output); got != want {
			t.Errorf("Plain(%q) = %q, want %q", output, got, want)
		}
	}
}

func TestEnd(t *testing.T) {
	t.Parallel()
	for size, want := range map[int]string{4: "aéb", 3: "…éb", 2: "…b"} {
		if got := terminal.End("aéb", size); got != want {
			t.Errorf("the last %d bytes are %q, want %q", size, got, want)
		}
	}
}
