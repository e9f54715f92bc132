// Package patch reads the output of git diff one file at a time, so that a
// diff of any length needs only the memory of its largest file.
package patch

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// No line of a hunk can start like this, since each starts with its own sign.
const header = "diff --git "

// File is the change to one file.
type File struct {
	*gitdiff.File
	Text string // as git wrote it
}

// Path is the file's name after the change, or before it if it was deleted.
func (f File) Path() string { return cmp.Or(f.NewName, f.OldName) }

// Files yields the files of a diff in order. It ends after an error.
func Files(diff io.Reader) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		lines := bufio.NewReader(diff)
		for {
			text, err := next(lines)
			if text == "" && err == nil {
				return
			}
			var files []*gitdiff.File
			if err == nil {
				files, _, err = gitdiff.Parse(strings.NewReader(text))
			}
			if err != nil {
				yield(File{}, fmt.Errorf("read diff: %w", err))
				return
			}
			for _, file := range files {
				if !yield(File{file, text}, nil) {
					return
				}
			}
		}
	}
}

// next returns the text up to the next file's header.
func next(lines *bufio.Reader) (string, error) {
	var text strings.Builder
	for {
		part, err := lines.ReadSlice('\n')
		text.Write(part)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err == nil {
			part, err = lines.Peek(len(header))
		}
		switch {
		case errors.Is(err, io.EOF):
			_, err = io.Copy(&text, lines)
			return text.String(), err
		case err != nil, string(part) == header:
			return text.String(), err
		}
	}
}
