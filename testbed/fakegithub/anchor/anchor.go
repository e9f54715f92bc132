// Package anchor decides, as GitHub does, which lines of a pull request can
// take a review comment, and where a comment goes when the file changes.
package anchor

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// The refusals, in GitHub's words.
var (
	ErrPath  = errors.New("path is invalid")
	ErrLine  = errors.New("line must be part of the diff")
	ErrHunk  = errors.New("start line must be part of the same hunk as the line")
	ErrOrder = errors.New("start line must precede the end line")
)

// Line is a line of the old file (side "LEFT") or the new one ("RIGHT").
type Line struct {
	Number int
	Side   string
}

// Diff is a parsed unified diff.
type Diff struct{ files []*gitdiff.File }

// Parse reads the output of git diff.
func Parse(text string) (Diff, error) {
	files, _, err := gitdiff.Parse(strings.NewReader(text))
	if err != nil {
		return Diff{}, fmt.Errorf("parse diff: %w", err)
	}
	return Diff{files}, nil
}

func (d Diff) file(path string) *gitdiff.File {
	for _, f := range d.files {
		if f.NewName == path || f.IsDelete && f.OldName == path {
			return f
		}
	}
	return nil
}

// Locate checks a comment's place and returns its hunk, cut after the last
// line. A zero start means a single line.
func (d Diff) Locate(path string, start, end Line) (hunk string, err error) {
	file := d.file(path)
	if file == nil {
		return "", ErrPath
	}
	for _, fragment := range file.TextFragments {
		last := index(fragment, end)
		if last < 0 {
			continue
		}
		switch first := index(fragment, start); {
		case start.Number == 0:
		case first < 0:
			return "", ErrHunk
		case first >= last:
			return "", ErrOrder
		}
		var text strings.Builder
		text.WriteString(strings.TrimSpace(fragment.Header()) + "\n")
		for _, line := range fragment.Lines[:last+1] {
			text.WriteString(line.String())
		}
		return strings.TrimSuffix(text.String(), "\n"), nil
	}
	return "", ErrLine
}

// index returns where in the fragment a line is shown, or -1.
func index(fragment *gitdiff.TextFragment, want Line) int {
	left, right := int(fragment.OldPosition), int(fragment.NewPosition)
	for i, line := range fragment.Lines {
		if line.Old() && want == (Line{left, "LEFT"}) || line.New() && want == (Line{right, "RIGHT"}) {
			return i
		}
		if line.Old() {
			left++
		}
		if line.New() {
			right++
		}
	}
	return -1
}

// Follow returns the new number of an old line, or 0 if the line was changed.
// The diff must have no context lines.
func (d Diff) Follow(path string, line int) int {
	file := d.file(path)
	if file == nil {
		return line
	}
	moved := line
	for _, f := range file.TextFragments {
		first, count := int(f.OldPosition), int(f.OldLines)
		switch {
		case first <= line && line < first+count:
			return 0
		case first < line:
			moved += int(f.NewLines) - count
		}
	}
	return moved
}
