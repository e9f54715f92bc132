package workspace

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// Damaged reports whether err came from a corrupt mirror, or from one that was
// rebuilt between two calls. Repeating them all, imports included, mends that.
func Damaged(err error) bool { return git.ShowsDamage(err) }

// refill fetches the commits on which checkouts stand, so that git goes on
// working in their jails after the mirror has been rebuilt.
func (r *Mirror) refill(ctx context.Context) {
	for _, b := range r.manager.bases {
		tasks, _ := os.ReadDir(b.tasks()) // Sweep reports a base that cannot be read
		for _, task := range tasks {
			states := filepath.Join(b.tasks(), task.Name(), stateDir)
			trees, _ := os.ReadDir(states) // it may have been discarded
			for _, tree := range trees {
				objects, _ := os.Readlink(filepath.Join(states, tree.Name(), objectsLink))
				head, _ := os.ReadFile(filepath.Join(states, tree.Name(), gitDir, "HEAD"))
				sha := strings.TrimSpace(string(head))
				if objects != r.objects() || !git.IsSHA(sha) {
					continue
				}
				// One at a time, since the remote may no longer have some of them.
				if err := r.shared(ctx, func() error { return r.fetchMissing(ctx, []string{sha}) }); err != nil {
					zerolog.Ctx(ctx).Warn().Err(err).Str("commit", sha).Msg("a checkout's commit is not back in the mirror")
				}
			}
		}
	}
}
