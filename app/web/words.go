package web

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/dustin/go-humanize"
	"github.com/yuin/goldmark"

	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/terminal"
)

const maxProse = 16 << 10

// prose renders Markdown. Inert turns its HTML and images into text, and
// goldmark by itself drops raw HTML and links that would run a script.
func prose(text string) templ.Component {
	return templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
		return goldmark.Convert([]byte(markdown.Inert(text, maxProse)), w)
	})
}

// plain removes what only a terminal understands.
func plain(output string) string { return strings.TrimRight(terminal.Plain(output), "\r\n") }

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return markdown.Cut(line, 160)
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return markdown.Cut(text[strings.LastIndexByte(text, '\n')+1:], 160)
}

func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

func lasting(d time.Duration) string {
	switch d = max(d, 0); {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
}

// since does not count seconds, so that a list is not sent again for each one.
func since(t time.Time) string {
	if time.Since(t) < time.Minute {
		return "just now"
	}
	return humanize.Time(t)
}

func short(sha string) string { return sha[:min(len(sha), 7)] }

func title(t *task.Task) string {
	return cmp.Or(firstLine(t.Subject.Title), firstLine(t.Result.Title), firstLine(t.Orders[0].Text), "Task "+t.ID)
}

func taskPath(id string) string { return "/tasks/" + id }

// tone returns the class that colours a status, a state, an outcome or a severity.
func tone[T ~string](word T) string {
	switch word {
	case "done", "green", "fixed", "proven":
		return "good"
	case "failed", "red", "timed out", "high":
		return "bad"
	case "running":
		return "info"
	case "waiting", "pending", "awaiting approval", "medium", "open", "shared", "unshown":
		return "warn"
	case "merged":
		return "merged"
	}
	return "plain"
}
