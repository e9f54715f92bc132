package sandbox

import (
	"bytes"
	"io"
	"reflect"
)

// streams are a Spec's, wrapped so that a jail always gets pipes: a file or
// terminal of the host could be opened afresh through /proc.
type streams struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// complaint is the start of standard error, where a jail says why it could not start.
	complaint *head
}

func streamsOf(spec Spec) streams {
	complaint := new(head)
	s := streams{bytes.NewReader(nil), io.Discard, complaint, complaint}
	if spec.Stdin != nil {
		s.stdin = io.MultiReader(spec.Stdin)
	}
	if spec.Stderr != nil {
		s.stderr = io.MultiWriter(complaint, spec.Stderr)
	}
	if spec.Stdout != nil {
		s.stdout = io.MultiWriter(spec.Stdout)
		// One writer gets one pipe, which keeps the order and needs no lock.
		if reflect.ValueOf(spec.Stdout).Comparable() && spec.Stdout == spec.Stderr {
			s.stdout = s.stderr
		}
	}
	return s
}

func (s streams) merged() bool { return s.stdout == s.stderr }

// head keeps the beginning of what is written to it.
type head struct{ kept []byte }

func (h *head) Write(p []byte) (int, error) {
	const limit = 2 << 10
	h.kept = append(h.kept, p[:min(len(p), limit-len(h.kept))]...)
	return len(p), nil
}

func (h *head) String() string { return string(h.kept) }
