package mirror

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// personal is the transport to any address that git understands, with the
// user's own git and ssh set-up.
type personal struct{ *Mirror }

func (p personal) call(ctx context.Context, c git.Command, operands ...string) ([]byte, error) {
	return git.Endpoint(p.remote.URL).Run(ctx, c, operands...)
}

func (p personal) fetch(ctx context.Context, sources []string) (map[string]string, error) {
	shas := map[string]string{}
	return shas, p.fetching(ctx, func() error {
		for len(sources) > 0 {
			err := p.fetchAll(ctx, sources)
			if err == nil {
				break
			}
			absent := slices.IndexFunc(sources, func(ref string) bool { return git.Said(err, "couldn't find remote ref "+ref+"\n") })
			if absent < 0 {
				return err
			}
			sources = slices.Delete(sources, absent, absent+1)
		}
		for _, source := range sources {
			sha, err := p.tip(tipRef(source))
			if err = errors.Join(err, disk.Touch(filepath.Join(p.dir, tipRef(source)))); err != nil {
				return fmt.Errorf("read a fetched ref: %w", err)
			}
			shas[source] = sha
		}
		p.tidySoon(ctx)
		return nil
	})
}

func (p personal) fetchAll(ctx context.Context, sources []string) error {
	refspecs := make([]string, len(sources))
	for i, source := range sources {
		refspecs[i] = "+" + source + ":" + tipRef(source)
		// No other fetch is running, so a lock is a killed one's.
		_ = os.Remove(filepath.Join(p.dir, tipRef(source)+".lock"))
	}
	fetch := p.gitOn([]string{p.Objects()}, "fetch", "--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head",
		"--no-auto-maintenance", "--no-write-commit-graph", "--no-show-forced-updates")
	// A pack arrives whole or not at all. Loose objects could leave a commit
	// without its files.
	fetch.Config = []string{"fetch.unpackLimit=1", "advice.fetchShowForcedUpdates=false", "core.logAllRefUpdates=false"}
	_, err := p.call(ctx, fetch, refspecs...)
	return err
}

func (p personal) push(ctx context.Context, ref, from, to string) error {
	push := p.Git("push", "--porcelain", "--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no", "--force-with-lease="+ref+":"+from)
	// If all the remote's branches have moved, git recognises none of them and
	// would send the whole history of a new one.
	push.Config = []string{fmt.Sprintf("push.negotiate=%t", from == "")}
	_, err := p.call(ctx, push, to+":"+ref)
	return err
}

func (p personal) hasBranches(ctx context.Context) (bool, error) {
	out, err := p.call(ctx, p.Git("ls-remote", "--heads"))
	return len(out) > 0, err
}

// DefaultBranch asks a remote that has no token for its default branch. That
// is "" if it names none.
func (m *Mirror) DefaultBranch(ctx context.Context) (branch string, err error) {
	err = m.Use(ctx, nil, func() error {
		out, err := personal{m}.call(ctx, m.Git("ls-remote", "--symref"), "HEAD")
		if err == nil && len(out) == 0 {
			return m.refuseEmpty(ctx)
		}
		for line := range strings.Lines(string(out)) {
			if target, ok := strings.CutPrefix(line, "ref: refs/heads/"); ok && strings.HasSuffix(line, "\tHEAD\n") {
				branch = strings.TrimSuffix(target, "\tHEAD\n")
			}
		}
		return err
	})
	return branch, err
}
