package mirror

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// Damaged reports whether err came from a corrupt mirror, or from one that was
// rebuilt between two calls. Repeating them all, imports included, mends that.
func Damaged(err error) bool { return git.ShowsDamage(err) }

// blemishes are what git's check finds in some old histories. They are the
// remote's, so a rebuilt mirror would have them too.
var blemishes = []string{
	"badDate", "badDateOverflow", "badEmail", "badName", "badTimezone", "zeroPaddedDate",
	"missingAuthor", "missingCommitter", "missingEmail", "missingNameBeforeEmail", "missingSpaceBeforeDate", "missingSpaceBeforeEmail",
	"multipleAuthors", "duplicateEntries", "treeNotSorted",
	"gitmodulesName", "gitmodulesPath", "gitmodulesSymlink", "gitmodulesUpdate", "gitmodulesUrl",
}

// repair empties the mirror if git finds it corrupt. The objects directory
// itself stays, so that running jails see it fill again.
func (m *Mirror) repair(ctx context.Context) error {
	return locked(ctx, m.dir+".lock", (*flock.Flock).TryLockContext, func() error {
		fsck := m.Git("fsck", "--no-dangling", "--no-progress")
		for _, blemish := range blemishes {
			fsck.Config = append(fsck.Config, "fsck."+blemish+"=ignore")
		}
		_, err := fsck.Run(ctx)
		if _, corrupt := errors.AsType[*git.Error](err); !corrupt {
			return err
		}
		zerolog.Ctx(ctx).Warn().Err(err).Str("mirror", m.dir).Msg("rebuilding a corrupt mirror")
		// Refs go first: none may outlive its objects.
		for _, dir := range []string{m.dir, m.Objects()} {
			entries, _ := os.ReadDir(dir) // initBare reports a directory that cannot be used
			for _, entry := range entries {
				if path := filepath.Join(dir, entry.Name()); path != m.Objects() {
					if err := m.store.disk.Discard(ctx, path); err != nil {
						return err
					}
				}
			}
		}
		return initBare(m.dir)
	})
}

// refill fetches the commits on which checkouts stand, so that git goes on
// working in their jails after the mirror has been rebuilt.
func (m *Mirror) refill(ctx context.Context) {
	// One at a time, since the remote may no longer have some of them.
	for _, sha := range m.store.borrowed(m.Objects()) {
		if err := m.shared(ctx, func() error { return m.FetchMissing(ctx, []string{sha}) }); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Str("commit", sha).Msg("a checkout's commit is not back in the mirror")
		}
	}
}
