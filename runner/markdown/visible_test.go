package markdown_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/moltenhub-app/moltenhub/runner/markdown"
)

// hidden are the ways to put the word SECRET where no reader sees it.
var hidden = []string{
	"<!-- SECRET -->",
	"a <!-- SECRET\nSECRET --> b",
	"<!--\n\nSECRET\n\n-->",
	"<div><!--\n\nSECRET\n\n<!-- --></div>",
	"[//]: # (SECRET)",
	"[SECRET]: <> 'SECRET'",
	"> [SECRET]: SECRET",
	"![SECRET](https://example.com/a.png 'SECRET')",
	"[a](https://example.com \"SECRET\")",
	"<img alt=SECRET src='https://example.com/a.png'>",
	"<span title=\"SECRET\" data-x='>SECRET'>a</span>",
	"<a href='SECRET and more'>a</a>",
	"<?SECRET?>",
	"<![CDATA[SECRET]]>",
	"<svg><text>SECRET</text></svg>",
	"```go SECRET\nx\n```",
	"| a |\n|---|\n| b | SECRET |",
	"[^unused]: SECRET is here",
}

func TestVisible(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, md, want string }{
		{"unclosed comment", "shown\n\n<!-- hidden\n\nstill hidden", "shown"},
		{"comment opener that GitHub prints", "a <!-- b", "a <!-- b"},
		{"browser line ends and a byte-order mark", "\ufeff# Title\r\n\r\none\r\ntwo", "# Title\n\none\ntwo"},
		{"invisible characters", "a\u200b\u202e\U000E0041\ufe0f\u3164\x1bb", "ab"},
		{"invisible entities", "a&#8203;&zwj;&#xE0041;b <b>c&#x202e;&lrm;</b>", "ab c"},
		{"visible entities", "a &lt; b &amp;&amp; c", "a < b && c"},
		{"image", "![a cat](https://example.com/cat.png)", "![](https://example.com/cat.png)"},
		{"HTML image", `<img width=3 src="https://example.com/a?b=1&amp;c=2">`, "![](https://example.com/a?b=1&c=2)"},
		{"reference link", "see [this][1]\n\n[1]: https://example.com 'title'", "see [this](https://example.com)"},
		{"details", "<details><summary>Log</summary>\n\nline\n\n</details>", "Log\n\nline"},
		{"script", "<script>shown()</script>", "shown()"},
		{"indented code", "    <!-- a -->", "```\n<!-- a -->\n```"},
		{"table", "| a | b |\n|---|---|\n| 1 | 2 |", "| a | b |\n| 1 | 2 |"},
	} {
		if got := markdown.Visible(c.md); got != c.want {
			t.Errorf("%s: Visible(%q) = %q, want %q", c.name, c.md, got, c.want)
		}
	}
}

func TestVisibleKeepsOrdinaryMarkdown(t *testing.T) {
	t.Parallel()
	const md = "## Steps\n\n1. Call `f(<!-- a -->)` in **bold** __init__.py\n2. Look\n   - [x] nested\n\n" +
		"> quoted\n> twice\n\n```html\n<!-- kept -->\n\n\n\t<p title=\"kept\">&amp;\n```\n\nSee [docs](https://example.com/a_b)."
	if got := markdown.Visible(md); got != md {
		t.Errorf("got\n%s\nwant\n%s", got, md)
	}
}

func TestVisibleDropsHiddenTextAnywhere(t *testing.T) {
	t.Parallel()
	shown := []string{"SHOWN", "# SHOWN", "- SHOWN", "> SHOWN", "`SHOWN`", "```\nSHOWN\n```", "<b>SHOWN</b>", "[SHOWN](x)"}
	rapid.Check(t, func(t *rapid.T) {
		blocks := rapid.SliceOf(rapid.SampledFrom(append(shown, hidden...))).Draw(t, "blocks")
		md := strings.Join(blocks, rapid.SampledFrom([]string{"\n\n", "\r\n\r\n"}).Draw(t, "break"))
		got := markdown.Visible(md)
		if strings.Contains(got, "SECRET") || strings.Count(got, "SHOWN") != strings.Count(md, "SHOWN") {
			t.Fatalf("Visible(%q) = %q", md, got)
		}
	})
}

func TestVisibleRefusesTextBuiltToExhaustTheParser(t *testing.T) {
	t.Parallel()
	for name, md := range map[string]string{
		"unclosed links":  strings.Repeat("[a](", 16000),
		"unclosed code":   strings.Repeat("\\``", 20000),
		"deep quotation":  strings.Repeat(">", 64000),
		"deep list":       strings.Repeat("- ", 32000) + "a",
		"empty table":     strings.Repeat("a|", 8000) + "\n" + strings.Repeat("-|", 8000) + strings.Repeat("\na", 16000),
		"definitions":     strings.Repeat("[a]: b\n", 9000),
		"long definition": "[a]: " + strings.Repeat("x", 32000) + "\n\n" + strings.Repeat("[a] ", 8000),
	} {
		if got := markdown.Visible(md + "\n\n<!-- SECRET -->"); !strings.Contains(got, "left out") || len(got) > 100 {
			t.Errorf("%s: got %.100q", name, got)
		}
	}
}

func TestVisibleReadsLongHonestText(t *testing.T) {
	t.Parallel()
	for name, md := range map[string]string{
		"pasted log":    strings.Repeat("[INFO] [main] a < b in worker[3]\n", 2000),
		"table":         "|a|b|c|\n|-|-|-|\n" + strings.Repeat("|1|2|3|\n", 8000),
		"minified code": "```\n" + strings.Repeat("a[0](", 13000) + "\n```",
	} {
		if got := markdown.Visible(md); len(got) < len(md)*9/10 {
			t.Errorf("%s: got %.100q", name, got)
		}
	}
}
