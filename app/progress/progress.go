// Package progress shows a task in a terminal as it runs.
package progress

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// outputLines is how much of the end of a command's output is shown.
const outputLines = 6

// Printer prints one task. Progress and failures go to one stream and the
// result to the other, so that scripts can read the last line.
type Printer struct {
	result, progress io.Writer
	label, state     string
	seen             int64
}

// New returns a printer.
func New(result, progress io.Writer) *Printer { return &Printer{result: result, progress: progress} }

// Labelled makes the printer start each line of progress with a label.
func (p *Printer) Labelled(label string) *Printer {
	p.label = "[" + label + "] "
	return p
}

// Seen returns the number of the last event that was printed.
func (p *Printer) Seen() int64 { return p.seen }

// See prints what is new.
func (p *Printer) See(t *task.Task, events []store.Event) error {
	for _, e := range events {
		p.seen = e.Seq
		switch e.Kind {
		case store.Command:
			p.print("  $ ", e.Text)
		case store.Output:
			lines := strings.Split(strings.TrimSpace(e.Text), "\n")
			p.print("    ", strings.Join(lines[max(0, len(lines)-outputLines):], "\n"))
			if e.ExitCode != 0 {
				p.print("    ", fmt.Sprintf("(exit %d)", e.ExitCode))
			}
		case store.Edit:
			p.print("  edited ", e.Text)
		default:
			// The last message is the structured result, which Summary words.
			if !strings.HasPrefix(e.Text, "{") {
				p.print("  ", e.Text)
			}
		}
	}
	if state := report.Headline(t) + ". " + t.Note; state != p.state && t.Status != task.Queued {
		p.state = state
		p.print("", state)
	}
	return nil
}

// Summary prints how a task ended. kept is its workspace, if that was kept.
func (p *Printer) Summary(t *task.Task, kept string) {
	for _, warning := range t.Warnings {
		p.print("Note: ", warning)
	}
	if t.AgentTime > 0 {
		p.print("", fmt.Sprintf("The agent ran for %s.", t.AgentTime.Round(time.Millisecond)))
	}
	switch {
	case t.Failure != nil:
		p.failure(t.Failure.Cause, fmt.Sprintf("%s failure in the %s step. %s", t.Failure.Kind, t.Step, advice(t.Failure)), kept)
	case t.Ending == task.Asked:
		p.failure("The agent needs an answer first.", t.Reply, kept)
	case t.Status == task.Stopped:
		p.failure("The task was stopped.", t.Note, kept)
	case EmptyHanded(t):
		p.failure(t.Note, t.Reply, kept)
	default:
		p.success(t, kept)
	}
}

// EmptyHanded reports whether the agent claimed a change that no file shows.
func EmptyHanded(t *task.Task) bool {
	result, err := task.ParseResult(t.Turn.Answer)
	return t.Ending == task.Unchanged && err == nil && result.Outcome == task.Changed
}

// Refusal prints why no task was started.
func (p *Printer) Refusal(err error) {
	details := "No task was started."
	if f, ok := errors.AsType[*failure.Error](err); ok {
		details += " " + advice(f)
	}
	p.failure(err.Error(), details, "")
}

// advice returns a failure's next step, unless that is a comment on GitHub,
// which nobody would hear.
func advice(f *failure.Error) string {
	if f.NextIsComment() {
		return "Remove the cause, then run the task again."
	}
	return f.Next
}

func (p *Printer) failure(cause, details, kept string) {
	p.print("", fmt.Sprintf("Failure: %s\nError details: %s\nworkspace: %s", cause, details, kept))
}

func (p *Printer) success(t *task.Task, kept string) {
	p.print("", t.Reply)
	if t.Kind == task.Review {
		p.print("", report.ReviewText(t.Passes))
	}
	var (
		status, branch = "no_changes", ""
		urls           []string
		changed        int
	)
	for _, target := range t.Targets {
		if target.Pushes > 0 {
			status, branch, changed = "completed", cmp.Or(branch, target.Branch), changed+1
		}
		if target.HasPull() {
			urls = append(urls, target.Pull.URL)
		}
	}
	fmt.Fprintf(p.result, "status=%s workspace=%s branch=%s pr_url=%s pr_urls=%s changed_repos=%d\n",
		status, kept, branch, cmp.Or(urls...), strings.Join(urls, ","), changed)
}

// print writes each line of text after a prefix. Control characters are
// dropped, so that what a jail printed cannot command the terminal.
func (p *Printer) print(prefix, text string) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		fmt.Fprintln(p.progress, p.label+prefix+strings.Map(func(r rune) rune {
			if unicode.IsControl(r) && r != '\t' {
				return -1
			}
			return r
		}, line))
	}
}
