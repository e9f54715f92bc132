package checks

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/terminal"
)

const (
	linesBefore = 5  // kept before a line that tells of a failure
	linesAfter  = 20 // and after it
	maxLine     = 1000
	gap         = "[...]\n"
)

var (
	timestamp = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z ?`)

	// signs are how runners, compilers and test frameworks tell of a failure.
	signs = []string{
		"##[error]", "FAIL", "ERROR", "ERR!", "error:", "Error:", "error[", "error TS", "panic:", "panicked at",
		"fatal:", "Traceback (", "Exception", "Failure:", "Failures:", "not ok ", "DATA RACE", "✕", "✖", "✗", "●",
	}
)

// Excerpt reads a job's log and returns at most limit bytes of it: the text
// around the first failures, which tend to be the cause of the rest, and the
// end. Timestamps and colour codes are removed, and "[...]" marks what is left
// out. Its memory does not grow with the log.
func Excerpt(log io.Reader, limit int) (string, error) {
	e := excerpt{limit: limit}
	lines := bufio.NewReaderSize(log, 16<<10)
	for {
		line, more, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return e.String(), nil
		}
		text := clean(line)
		for more && err == nil {
			_, more, err = lines.ReadLine()
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return "", fmt.Errorf("read log: %w", err)
		}
		// What follows a failed step is housekeeping, and would crowd out the end.
		if e.stepFailed && text == "Post job cleanup.\n" {
			return e.String(), nil
		}
		e.add(text)
	}
}

// clean returns the line as a terminal would show it, with its newline.
func clean(line []byte) string {
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	line = line[len(timestamp.Find(line)):]
	line = bytes.TrimRight(line, "\r")
	line = line[bytes.LastIndexByte(line, '\r')+1:] // a progress bar's last state
	text, end := terminal.Plain(string(line)), "\n"
	if len(text) > maxLine {
		// Cutting between words leaves no half of a secret, which redaction would miss.
		text, end = text[:strings.LastIndexAny(text[:maxLine], " \t,;\"'")+1], gap
	}
	return strings.ToValidUTF8(text, "\ufffd") + end
}

// excerpt gathers the lines worth keeping.
type excerpt struct {
	limit      int
	count      int
	stepFailed bool

	found     []numbered // lines around failures
	foundSize int        // with their gaps
	full      bool
	keepUntil int

	tail     []numbered // the last limit bytes
	tailSize int
}

type numbered struct {
	number int
	text   string
}

func (e *excerpt) add(text string) {
	e.count++
	e.stepFailed = e.stepFailed || strings.HasPrefix(text, "##[error]")
	e.tail = append(e.tail, numbered{e.count, text})
	for e.tailSize += len(text); e.tailSize > e.limit && len(e.tail) > 0; e.tail = e.tail[1:] {
		e.tailSize -= len(e.tail[0].text)
	}
	if e.full {
		return
	}
	if slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(text, sign) }) {
		e.keepUntil = e.count + linesAfter
	}
	if e.count <= e.keepUntil {
		for _, line := range e.tail[max(0, len(e.tail)-linesBefore-1):] {
			e.keep(line)
		}
	}
}

// keep adds a line to found, which may take two thirds of the limit.
func (e *excerpt) keep(line numbered) {
	last := e.lastFound()
	if e.full || line.number <= last {
		return
	}
	size := e.foundSize + len(line.text)
	if line.number > last+1 {
		size += len(gap)
	}
	if e.full = size > e.limit*2/3; !e.full {
		e.found, e.foundSize = append(e.found, line), size
	}
}

func (e *excerpt) lastFound() int {
	if len(e.found) == 0 {
		return 0
	}
	return e.found[len(e.found)-1].number
}

// String joins found with as much of the tail as fits.
func (e *excerpt) String() string {
	lines := e.tail
	if len(lines) < e.count {
		room, from := e.limit-e.foundSize-len(gap), len(e.tail)
		for from > 0 && e.tail[from-1].number > e.lastFound() && len(e.tail[from-1].text) <= room {
			from--
			room -= len(e.tail[from].text)
		}
		lines = slices.Concat(e.found, e.tail[from:])
	}
	var out strings.Builder
	previous := 0
	for _, line := range lines {
		if line.number > previous+1 {
			out.WriteString(gap)
		}
		out.WriteString(line.text)
		previous = line.number
	}
	return out.String()
}
