package markdown_test

import (
	"bytes"
	"flag"
	"html"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"

	"github.com/moltenhub-app/moltenhub/runner/markdown"
)

// TestMain seeds the property tests. Flags on the command line win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// marked shows each joiner as a dot.
func marked(text string) string { return strings.ReplaceAll(text, "\u2060", "·") }

func toHTML(md string) string {
	var out bytes.Buffer
	gfm := goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote), goldmark.WithRendererOptions(renderer.WithUnsafe()))
	if err := gfm.Convert([]byte(md), &out); err != nil {
		panic(err)
	}
	return out.String()
}

func TestInert(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"cc @maintainer, @org/team":          "cc @·maintainer, @·org/team",
		"@\u200bmaintainer &#64;reader":      "@·maintainer &·#64;reader",
		"/agent review\r\n  /lgtm":           "/·agent review\n  /·lgtm",
		"![a](https://example.com/a.png)":    "!·[a](https://example.com/a.png)",
		"![a][b]\n\n[b]: https://x.example":  "!·[a][b]\n\n[b]·: https://x.example",
		"<img src=x> List<T>":                "<·img src=x> List<·T>",
		"`<!-- marker -->`":                  "`<·!-- marker -->`",
		"Fixes #1, **closes**: o/r#2":        "F·ixes #1, **c·loses**: o/r#2",
		"`resolved GH-3`":                    "`r·esolved GH-3`",
		"fix https://x.example/o/r/issues/4": "f·ix https://x.example/o/r/issues/4",
		"https://x.example/@scope/a":         "https://x.example/%40scope/a",
		"a\n```go\nopen":                     "a\n```go\nopen\n```\n",
		"```suggestion\nx\n```":              "\n```\nx\n```\n",
		"1. a\n   ~~~\n   b\n   ~~~\n2. c":   "1. a\n```\nb\n```\n2. c",
		"#12@reader":                         "#12@·reader",
		"[a](x`) @reader `":                  "[a](x`) @·reader `",
	} {
		if got := marked(markdown.Inert(text, 1000)); got != want {
			t.Errorf("Inert(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestInertKeepsOrdinaryMarkdown(t *testing.T) {
	t.Parallel()
	const text = "## Fix the parser\n\n- See #12, [docs](https://example.com) and `npm i @types/node`; a < b && `List<T>`.\n" +
		"- Ask dev@example.com or <https://example.com> about pkg@v1.2.\n\n" +
		"```java\n@Override\n// ![a](b) <T> &amp;\n/usr/bin/env ./runner/agent\n```\n\nThe prefix #3 fixture is fixed."
	if got := markdown.Inert(text, 1000); got != text {
		t.Errorf("got\n%s\nwant\n%s", marked(got), text)
	}
}

func TestLine(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		" Handle\r\n\tempty input ": "Handle empty input",
		"Fix #12 for `@reader`":     "F·ix #12 for `@·reader`",
		"```":                       "·```",
		strings.Repeat("é", 30):     strings.Repeat("é", 18) + "…",
		"\x1b[31mred\u202e \xff":    "[31mred \ufffd",
	} {
		if got := marked(markdown.Line(text, 40)); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

var hostile = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	" @reader", "@", "&#64;reader", "&commat;", "/agent", "/close", "![a](b)", "!", "[", "]", "(", ")", "](", "[a]: b",
	"<img src=x>", "<!--", "-->", "<", ">", "<pre>", "<https://a.example>", "https://a.example/", "www.a.example",
	"`", "``", "```", "~~~", "\\", "|", "|-|", "\"", "*", "_", "- ", "1. ", "> ", "# ", " ", "    ", "\t",
	"\n", "\n", "\n\n", "\r", "Fixes", " closes ", ":", "#1", "a/b#1", "é", "\u200b", "\xff",
}), 0, 30), func(pieces []string) string { return strings.Join(pieces, "") })

func TestAnyTextBecomesInert(t *testing.T) {
	t.Parallel()
	var (
		liveRaw  = regexp.MustCompile(`(?im)<!--|^\s*/(agent|close)(\s|$)|\b(fixes|closes)([:\s]+a/b|[:\s]*)#1`)
		liveTag  = regexp.MustCompile(`<img|<pre>[^<]`)
		codeLink = regexp.MustCompile(`(?s)<code.*?</code>|<a .*?</a>`)
		mention  = regexp.MustCompile(`(^|[^A-Za-z0-9])@[a-z]+([^a-z.]|$)`)
	)
	for name, defuse := range map[string]func(string, int) string{"Inert": markdown.Inert, "Line": markdown.Line} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			limit := 200 - rapid.IntRange(0, 200).Draw(t, "shortfall")
			got := defuse(hostile.Draw(t, "text"), limit)
			page := toHTML(got + "\n\nEND")
			switch {
			case len(got) > limit || !utf8.ValidString(got):
				t.Fatalf("%q is not valid text within %d bytes", got, limit)
			case liveRaw.MatchString(got):
				t.Fatalf("%q holds a marker, a command or a closing keyword", got)
			case liveTag.MatchString(page) || mention.MatchString(codeLink.ReplaceAllString(page, " ")):
				t.Fatalf("%q renders as %q", got, page)
			case !strings.HasSuffix(page, "<p>END</p>\n"):
				t.Fatalf("%q swallows what follows: %q", got, page)
			}
		}))
	}
}

func TestQuotedTextCannotBreakOut(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := strings.ReplaceAll(hostile.Draw(t, "text"), "\r", "") + "x"
		for md, want := range map[string]string{
			"a " + markdown.Code(text):     "<p>a <code>" + strings.ReplaceAll(text, "\n", " ") + "</code></p>\n",
			markdown.Fence("go`\n@", text): `<pre><code class="language-go">` + text + "\n</code></pre>\n",
		} {
			if got := html.UnescapeString(toHTML(md)); got != want {
				t.Fatalf("%q renders as %q, want %q", md, got, want)
			}
		}
	})
}

func TestCut(t *testing.T) {
	t.Parallel()
	for limit, want := range map[int]string{-1: "", 2: "", 3: "…", 5: "a…", 6: "aé…", 7: "aééé"} {
		if got := markdown.Cut("aééé", limit); got != want {
			t.Errorf("Cut to %d = %q, want %q", limit, got, want)
		}
	}
}

// BenchmarkHostile reports a rate, which stays level as the input grows.
func BenchmarkHostile(b *testing.B) {
	for _, unit := range []string{"[a](", "> ", "\\``", "a <!--\n", "[a]: b\n", "[^a]: b\n[^a]", "`a` ", "@", "fix #1 ", "fix-", "```\n"} {
		for name, size := range map[string]int{"16K": 16 << 10, "256K": 256 << 10} {
			text := strings.Repeat(unit, size/len(unit))
			b.Run(unit+"/"+name, func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					markdown.Visible(text)
					markdown.Inert(text, size)
				}
			})
		}
	}
}
