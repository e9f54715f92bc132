package smarthttp

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
)

// Push moves a ref from one commit to another, which the pack brings; from ""
// it creates the ref. The server refuses if the ref is anywhere else.
func (r Remote) Push(ctx context.Context, ref, from, to string, pack []byte) error {
	req := new(request)
	req.line("%s %s %s\x00report-status side-band-64k quiet", cmp.Or(from, strings.Repeat("0", len(to))), to, ref)
	req.flush()
	req.Write(pack)
	return r.post(ctx, "git-receive-pack", req, func(answer io.Reader) error {
		var report bytes.Buffer
		said, err := demultiplex(answer, &report)
		if err != nil {
			return err
		}
		accepted := false
		err = packets(&report, func(payload []byte) error {
			line := strings.TrimSuffix(string(payload), "\n")
			if reason, ok := strings.CutPrefix(line, "ng "+ref+" "); ok {
				line = "(" + reason + ")" // as git prints it
			}
			accepted, said = accepted || line == "ok "+ref, fmt.Sprintln(said, line)
			return nil
		})
		if err == nil && !accepted {
			return Refusal(said)
		}
		return err
	})
}
