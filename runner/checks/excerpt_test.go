package checks

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestExcerptCleansLines(t *testing.T) {
	t.Parallel()
	for log, want := range map[string]string{
		"": "",
		"\ufeff2026-01-01T10:00:00.1234567Z \x1b[31;1mred\x1b[0m\r\n": "red\n",
		"10%\r50%\r100%\nno newline":                                  "100%\nno newline\n",
		"\x1b]8;;https://example.com\alink\x1b]8;;\a \xff\x00":        "link \ufffd\n",
		"key " + strings.Repeat("s", 1<<20) + "\nnext\n":              "key [...]\nnext\n",
		"##[error]exit 1\nPost job cleanup.\ngit config\n":            "##[error]exit 1\n",
	} {
		if got, err := Excerpt(strings.NewReader(log), 1000); err != nil || got != want {
			t.Errorf("Excerpt(%.60q) = %q, %v; want %q", log, got, err, want)
		}
	}
}

func TestExcerptKeepsFirstFailureAndEnd(t *testing.T) {
	t.Parallel()
	noise := strings.Repeat("2026-01-01T10:00:00.0000000Z ok   example.com/pkg 0.1s\n", 10_000)
	log := "set up\n" + noise + "    sum_test.go:9: got 3, want 4\n--- FAIL: TestSum\n    detail\n" + noise +
		strings.Repeat("error: follows from the first\n", 5000) + noise + "##[error]Process completed with exit code 1.\n"
	got, err := Excerpt(strings.NewReader(log), 4000)
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(got, "got 3, want 4\n--- FAIL: TestSum\n    detail\n") || !strings.HasSuffix(got, "exit code 1.\n") ||
		!strings.HasPrefix(got, gap) || strings.Contains(got, "set up") || len(got) > 4000 {
		t.Errorf("excerpt of %d bytes:\n%s", len(got), got)
	}
}

func TestExcerptStaysWithinItsLimit(t *testing.T) {
	t.Parallel()
	line := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"", "FAIL", strings.Repeat("é ", 600)}))
	rapid.Check(t, func(t *rapid.T) {
		log := strings.Repeat(strings.Join(rapid.SliceOfN(line, 0, 80).Draw(t, "lines"), "\n"), 5)
		limit := rapid.IntRange(0, 3000).Draw(t, "limit")
		if got, err := Excerpt(strings.NewReader(log), limit); err != nil || len(got) > limit || !utf8.ValidString(got) {
			t.Fatalf("got %d bytes, %v: %q", len(got), err, got)
		}
	})
}

func TestExcerptReportsABrokenDownload(t *testing.T) {
	t.Parallel()
	log := io.MultiReader(strings.NewReader("half\n"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := Excerpt(log, 100); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v, want the reader's error", err)
	}
}
