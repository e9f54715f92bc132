package agent

import (
	"bytes"
	"strings"
	"time"
)

// EventKind says what an Event's text is.
type EventKind string

// The kinds of event.
const (
	Started EventKind = "started" // the conversation's ID
	Command EventKind = "command" // a command that has begun
	Output  EventKind = "output"  // the end of what a finished command printed
	Message EventKind = "message" // something the agent said
	Edit    EventKind = "edit"    // the jail path of a file changed by the CLI's patch tool
)

// Event is a piece of progress. Its text is untrusted.
type Event struct {
	Kind     EventKind
	Text     string
	ExitCode int // of an Output
}

const (
	maxLine = 8 << 20  // of the CLI's output; a longer one is passed over
	maxTail = 16 << 10 // of a command's output, and of the CLI's complaints
)

// update is the meaning of one line of a CLI's output.
type update struct {
	events    []Event
	completed bool   // the turn ended well
	problem   string // the turn ended badly, for this reason
}

// turn follows a CLI's output as it is written.
type turn struct {
	harness harness
	onEvent func(Event)

	line     []byte
	overlong bool

	conversation, answer, problem string
	completed                     bool
	first, last                   time.Time // of the output
}

func (t *turn) Write(p []byte) (int, error) {
	if t.last = time.Now(); t.first.IsZero() {
		t.first = t.last
	}
	for piece := range bytes.Lines(p) {
		t.overlong = t.overlong || len(t.line)+len(piece) > maxLine
		if !t.overlong {
			t.line = append(t.line, piece...)
		}
		if piece[len(piece)-1] != '\n' {
			break
		}
		if t.overlong {
			t.answer = "" // it may have been the answer, and an earlier message is not
		} else {
			t.apply(t.harness.decode(t.line))
		}
		t.line, t.overlong = t.line[:0], false
	}
	return len(p), nil
}

func (t *turn) apply(u update) {
	t.completed = t.completed || u.completed
	if u.problem != "" {
		t.problem = u.problem
	}
	for _, event := range u.events {
		switch event.Kind {
		case Started:
			t.conversation = event.Text
		case Message:
			t.answer = event.Text
		case Output:
			event.Text = strings.Clone(strings.ToValidUTF8(event.Text[max(0, len(event.Text)-maxTail):], ""))
		}
		if t.onEvent != nil {
			t.onEvent(event)
		}
	}
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxTail):]
	return len(p), nil
}
