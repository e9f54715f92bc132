package workspace

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// Overlay commits, on top of base, those of head's changes whose path is picked.
// If all are picked, that is head itself. The commit stays in the mirror, and is
// for checking out, not for pushing.
func (r *Mirror) Overlay(ctx context.Context, base, head string, pick func(path string) bool, commit Commit) (sha string, err error) {
	err = r.use(ctx, []string{base, head}, func() error {
		out, err := r.git("diff-tree", "-r", "-z", "--raw", "--no-renames", base, head).Run(ctx)
		if err != nil {
			return err
		}
		var entries strings.Builder
		all := true
		for fields := git.Fields(out); len(fields) >= 2; fields = fields[2:] {
			header := strings.Fields(fields[0]) // :oldmode newmode oldsha newsha status
			if pick(fields[1]) {
				fmt.Fprintf(&entries, "%s %s\t%s\x00", header[1], header[3], fields[1]) // mode 0 deletes
			} else {
				all = false
			}
		}
		if sha = head; all {
			return nil
		}

		index := r.manager.disk.tempName()
		defer os.Remove(index)
		for _, args := range [][]string{{"read-tree", base}, {"update-index", "-z", "--index-info"}, {"write-tree"}} {
			command := r.git(args...)
			command.Env, command.Stdin = []string{"GIT_INDEX_FILE=" + index}, strings.NewReader(entries.String())
			if out, err = command.Run(ctx); err != nil {
				return err
			}
		}
		sha, err = r.commitTree(ctx, strings.TrimSpace(string(out)), []string{base}, commit)
		return err
	})
	return sha, err
}
