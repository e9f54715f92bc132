package workspace

import (
	"context"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// Blobs returns, by path, the hashes of the files of a commit or tree that keep accepts.
func (r *Mirror) Blobs(ctx context.Context, commit string, keep func(path string) bool) (map[string]string, error) {
	out, err := r.output(ctx, []string{commit}, "ls-tree", "-r", "-z", commit)
	blobs := map[string]string{}
	for _, record := range git.Fields(out) {
		entry, path, _ := strings.Cut(record, "\t")
		if _, hash, isBlob := strings.Cut(entry, " blob "); isBlob && keep(path) {
			blobs[path] = hash
		}
	}
	return blobs, err
}
