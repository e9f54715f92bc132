package sandbox

import (
	"bytes"
	"io"
	"os/exec"
	"reflect"
)

// connect gives cmd the Spec's streams, always through pipes: a file or terminal
// of the host could be opened afresh through /proc. It returns the start of
// standard error, where bubblewrap says why it could not start.
func connect(cmd *exec.Cmd, spec Spec) *head {
	complaint := new(head)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(nil), io.Discard, complaint
	if spec.Stdin != nil {
		cmd.Stdin = io.MultiReader(spec.Stdin)
	}
	if spec.Stderr != nil {
		cmd.Stderr = io.MultiWriter(complaint, spec.Stderr)
	}
	if spec.Stdout != nil {
		cmd.Stdout = io.MultiWriter(spec.Stdout)
		// One writer gets one pipe, which keeps the order and needs no lock.
		if reflect.ValueOf(spec.Stdout).Comparable() && spec.Stdout == spec.Stderr {
			cmd.Stdout = cmd.Stderr
		}
	}
	return complaint
}

// head keeps the beginning of what is written to it.
type head struct{ kept []byte }

func (h *head) Write(p []byte) (int, error) {
	const limit = 2 << 10
	h.kept = append(h.kept, p[:min(len(p), limit-len(h.kept))]...)
	return len(p), nil
}

func (h *head) String() string { return string(h.kept) }
