package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// tipRefs holds what was fetched, so that the next fetch can say what it has.
// The names are digests: no branch name can clash with another or with a path.
const tipRefs = "refs/tips"

func tipRef(source string) string { return tipRefs + "/" + digest(source) }

// Fetch brings the given full ref names up to date and returns their SHAs.
// A ref that the remote lacks is absent from the map.
func (r *Mirror) Fetch(ctx context.Context, refs ...string) (map[string]string, error) {
	for _, ref := range refs {
		if !git.IsRef(ref) {
			return nil, badBranch(ref)
		}
	}
	var shas map[string]string
	err := r.use(ctx, nil, func() error {
		return r.fetching(ctx, func() (err error) {
			shas, err = r.fetchRefs(ctx, slices.Compact(slices.Sorted(slices.Values(refs))))
			return err
		})
	})
	if err == nil && len(refs) > 0 && len(shas) == 0 {
		err = r.refuseEmpty(ctx)
	}
	return shas, err
}

func (r *Mirror) fetchRefs(ctx context.Context, refs []string) (map[string]string, error) {
	for len(refs) > 0 {
		err := r.fetch(ctx, refs)
		if err == nil {
			break
		}
		absent := slices.IndexFunc(refs, func(ref string) bool { return git.Said(err, "couldn't find remote ref "+ref+"\n") })
		if absent < 0 {
			return nil, err
		}
		refs = slices.Delete(refs, absent, absent+1)
	}
	shas := make(map[string]string, len(refs))
	for _, ref := range refs {
		// The mirror's refs are never packed, so each is a file.
		path := filepath.Join(r.dir, tipRef(ref))
		sha, err := os.ReadFile(path)
		if err = errors.Join(err, touch(path)); err != nil {
			return nil, fmt.Errorf("read fetched ref: %w", err)
		}
		shas[ref] = strings.TrimSpace(string(sha))
	}
	r.lastFetch.Store(new(time.Now()))
	return shas, nil
}

// Ensure fetches the commits that the mirror lacks.
func (r *Mirror) Ensure(ctx context.Context, shas ...string) error {
	return r.use(ctx, shas, func() error {
		if len(shas) == 0 {
			return nil
		}
		_, err := r.git(append([]string{"rev-list", "--no-walk", "--quiet"}, shas...)...).Run(ctx)
		return err
	})
}

func (r *Mirror) fetchMissing(ctx context.Context, shas []string) error {
	return r.fetching(ctx, func() error {
		missing, err := r.missing(ctx, shas)
		if err != nil || len(missing) == 0 {
			return err
		}
		return r.fetch(ctx, missing)
	})
}

func (r *Mirror) missing(ctx context.Context, shas []string) ([]string, error) {
	check := r.git("cat-file", "--batch-check")
	check.Stdin = strings.NewReader(strings.Join(slices.Compact(slices.Sorted(slices.Values(shas))), "\n") + "\n")
	out, err := check.Run(ctx)
	var missing []string
	for line := range strings.Lines(string(out)) {
		if sha, ok := strings.CutSuffix(line, " missing\n"); ok {
			missing = append(missing, sha)
		}
	}
	return missing, err
}

// fetching runs op as the only writer of the mirror's refs.
func (r *Mirror) fetching(ctx context.Context, op func() error) error {
	select {
	case r.fetchTurn <- struct{}{}:
		defer func() { <-r.fetchTurn }()
		return locked(ctx, r.dir+".fetch.lock", (*flock.Flock).TryLockContext, op)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// fetch fetches refs or SHAs. The caller is inside fetching.
func (r *Mirror) fetch(ctx context.Context, sources []string) error {
	refspecs := make([]string, len(sources))
	for i, source := range sources {
		refspecs[i] = "+" + source + ":" + tipRef(source)
		// No other fetch is running, so a lock is a killed one's.
		_ = os.Remove(filepath.Join(r.dir, tipRef(source)+".lock"))
	}
	fetch := r.git("fetch", "--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head",
		"--no-auto-maintenance", "--no-write-commit-graph", "--no-show-forced-updates")
	// A pack arrives whole or not at all. Loose objects could leave a commit
	// without its files.
	fetch.Config = []string{"fetch.unpackLimit=1", "advice.fetchShowForcedUpdates=false", "core.logAllRefUpdates=false"}
	if _, err := r.call(ctx, Read, fetch, refspecs...); err != nil {
		return err
	}
	r.tidySoon(ctx)
	return nil
}

// call runs c against the remote with a fresh token.
func (r *Mirror) call(ctx context.Context, access Access, c git.Command, operands ...string) (out []byte, err error) {
	endpoint := git.Endpoint{URL: r.remote.URL}
	if r.remote.Token != nil {
		if endpoint.Token, err = r.remote.Token(ctx, access); err != nil {
			return nil, fmt.Errorf("get a token for git: %w", err)
		}
	}
	return endpoint.Run(ctx, c, operands...)
}

// RemoteRefs is what a remote has now.
type RemoteRefs struct {
	Default string            // the default branch's short name; "" if the remote names none
	SHA     map[string]string // by full ref name
}

// Refs asks the remote for its default branch and for the refs that match
// the patterns, such as "refs/heads/fix-*"; with none, for all of them.
func (r *Mirror) Refs(ctx context.Context, patterns ...string) (RemoteRefs, error) {
	if len(patterns) > 0 {
		patterns = append([]string{"HEAD"}, patterns...)
	}
	out, err := r.list(ctx, "--symref", patterns...)
	if err != nil {
		return RemoteRefs{}, err
	}
	if len(out) == 0 {
		err = r.refuseEmpty(ctx)
	}
	refs := RemoteRefs{SHA: map[string]string{}}
	for line := range strings.Lines(string(out)) {
		value, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if branch, ok := strings.CutPrefix(value, "ref: refs/heads/"); ok && name == "HEAD" {
			refs.Default = branch
		} else if git.IsSHA(value) && git.IsRef(name) {
			refs.SHA[name] = value
		}
	}
	return refs, err
}

func (r *Mirror) list(ctx context.Context, option string, patterns ...string) (out []byte, err error) {
	err = r.use(ctx, nil, func() error {
		out, err = r.call(ctx, Read, r.git("ls-remote", option), patterns...)
		return err
	})
	return out, err
}

// refuseEmpty fails if the remote has no branch at all.
func (r *Mirror) refuseEmpty(ctx context.Context) error {
	branches, err := r.list(ctx, "--heads")
	if err == nil && len(branches) == 0 {
		return failure.New(failure.User, "The repository is empty.", "Push a first commit, then retry.")
	}
	return err
}

func badBranch(ref string) error {
	return failure.New(failure.User,
		fmt.Sprintf("%q is not a valid branch name.", strings.TrimPrefix(ref, "refs/heads/")), "Use a name that git accepts.")
}

func touch(path string) error { return os.Chtimes(path, time.Time{}, time.Now()) }
