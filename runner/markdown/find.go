package markdown

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// FromLine finds the first line of ordinary text in md that start matches, and
// returns the source from there on, without invisible characters. Quotations,
// code, headings, tables, links and HTML are not ordinary text. The pattern
// must be anchored with ^.
func FromLine(md string, start *regexp.Regexp) (rest string, found bool) {
	md = normalise(md)
	document, ok := parse([]byte(md))
	if !ok {
		return "", false
	}
	at := firstLine(document, md, start)
	if at < 0 {
		return "", false
	}
	// Raw HTML further up may have opened a comment or a quotation, which
	// Markdown knows nothing of.
	shown := Visible(md[:at] + start.FindString(md[at:]))
	if !start.MatchString(strings.TrimSpace(shown[strings.LastIndexByte(shown, '\n')+1:])) {
		return "", false
	}
	return printable(md[at:]), true
}

// firstLine returns the offset of the first match below parent, or -1.
func firstLine(parent ast.Node, md string, start *regexp.Regexp) int {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.List, *ast.ListItem, *ast.Paragraph, *ast.TextBlock:
			if at := firstLine(node, md, start); at >= 0 {
				return at
			}
		case *ast.Text:
			if at := node.Segment.Start; startsLine(md, at) && start.MatchString(md[at:]) {
				return at
			}
		}
	}
	return -1
}

func startsLine(md string, at int) bool {
	before := strings.TrimRight(md[:at], " \t")
	return before == "" || strings.HasSuffix(before, "\n")
}

func normalise(md string) string {
	return unixLines(strings.TrimPrefix(Cut(md, maxSource), "\ufeff"))
}
