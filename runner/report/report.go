// Package report words everything that is posted to GitHub.
//
// Its functions are pure. Whatever an agent or a repository wrote passes
// through package markdown on its way in, and each part has a limit, so that
// the whole stays within GitHub's.
package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

// The most bytes of each kind of text.
const (
	// MaxPatch is the largest patch that a comment holds.
	MaxPatch = 40 << 10

	// maxPost leaves room for a marker within GitHub's 65,536.
	maxPost    = 63 << 10
	maxCause   = 6 << 10
	maxNote    = 4 << 10
	maxReply   = 56 << 10
	maxSummary = 6 << 10
	maxLine    = 300
	maxListed  = 10
)

// paragraphs joins the parts that are not empty.
func paragraphs(parts ...string) string { return join("\n\n", parts...) }

func join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part = strings.TrimSpace(part); part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

// section returns a bold heading over a list, or "" for no items.
func section[T any](heading string, items []T, most int, word func(T) string) string {
	if len(items) == 0 {
		return ""
	}
	return paragraphs("**"+heading+"**", "- "+strings.Join(some(items, most, word), "\n- "))
}

// some words the first items and counts the rest.
func some[T any](items []T, most int, word func(T) string) []string {
	var words []string
	for _, item := range items[:min(len(items), most)] {
		words = append(words, word(item))
	}
	if rest := len(items) - most; rest > 0 {
		words = append(words, fmt.Sprintf("and %d more", rest))
	}
	return words
}

// Names lists the first few names, as code.
func Names(names []string) string { return strings.Join(some(names, maxListed, code), ", ") }

func code(text string) string { return markdown.Code(markdown.Cut(text, maxLine)) }

// line makes untrusted text fit for one line of Markdown.
func line(text string) string { return markdown.Line(text, maxLine) }

func short(sha string) string { return sha[:min(len(sha), 7)] }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func tokens(u gateway.Usage) string {
	if u.Total() == 0 {
		return ""
	}
	return humanize.Comma(u.Total()) + " tokens"
}

func duration(d time.Duration) string { return max(d, time.Second).Round(time.Second).String() }

func small(parts ...string) string { return "<sub>" + join(" · ", parts...) + "</sub>" }
