package smarthttp

import (
	"context"
	"io"
	"strings"
)

const uploadPack = "git-upload-pack"

// List returns the objects of the refs that begin with any of the prefixes, by full name.
func (r Remote) List(ctx context.Context, prefixes ...string) (map[string]string, error) {
	req := command("ls-refs")
	for _, prefix := range prefixes {
		req.line("ref-prefix %s\n", prefix)
	}
	req.flush()
	refs := map[string]string{}
	return refs, r.post(ctx, uploadPack, req, func(answer io.Reader) error {
		return packets(answer, func(line []byte) error {
			if fields := strings.Fields(string(line)); len(fields) >= 2 {
				refs[fields[1]] = fields[0]
			}
			return nil
		})
	})
}

// Fetch writes a thin pack of all that the wanted commits need, less what the
// commits that the caller has bring along.
func (r Remote) Fetch(ctx context.Context, want, have []string, pack io.Writer) error {
	req := command("fetch")
	for _, option := range []string{"thin-pack", "ofs-delta", "no-progress"} {
		req.line("%s\n", option)
	}
	for _, sha := range want {
		req.line("want %s\n", sha)
	}
	for _, sha := range have {
		req.line("have %s\n", sha)
	}
	req.line("done\n")
	req.flush()
	return r.post(ctx, uploadPack, req, func(answer io.Reader) error {
		_, err := demultiplex(answer, pack) // which passes over the section's heading
		return err
	})
}
