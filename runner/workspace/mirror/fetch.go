package mirror

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// A transport is the way to a mirror's remote. Its errors are classified.
type transport interface {
	// fetch fetches refs or commits, records them as tips, and returns their SHAs.
	// It passes over a ref that the remote lacks.
	fetch(ctx context.Context, sources []string) (map[string]string, error)
	// push moves ref to a commit whose parents the remote has, if it is at from
	// or there already.
	push(ctx context.Context, ref, from, to string) error
	// hasBranches reports whether the remote has any.
	hasBranches(ctx context.Context) (bool, error)
}

func (m *Mirror) transport() transport {
	if m.remote.Token == nil {
		return personal{m}
	}
	return hosted{m}
}

// Fetch brings the given full ref names up to date and returns their SHAs.
// A ref that the remote lacks is absent from the map.
func (m *Mirror) Fetch(ctx context.Context, refs ...string) (shas map[string]string, err error) {
	for _, ref := range refs {
		if !git.IsRef(ref) {
			return nil, badBranch(ref)
		}
	}
	if len(refs) == 0 {
		return nil, nil
	}
	err = m.Use(ctx, nil, func() (err error) {
		if shas, err = m.transport().fetch(ctx, slices.Compact(slices.Sorted(slices.Values(refs)))); err == nil && len(shas) == 0 {
			err = m.refuseEmpty(ctx)
		}
		return err
	})
	return shas, err
}

func (m *Mirror) refuseEmpty(ctx context.Context) error {
	if has, err := m.transport().hasBranches(ctx); err != nil || has {
		return err
	}
	return failure.New(failure.User, "The repository is empty.", "Push a first commit, then retry.")
}

// Ensure fetches the commits that the mirror lacks.
func (m *Mirror) Ensure(ctx context.Context, shas ...string) error {
	if len(shas) == 0 {
		return nil
	}
	_, err := m.output(ctx, shas, append([]string{"rev-list", "--no-walk", "--quiet"}, shas...)...)
	return err
}

// FetchMissing is Ensure for an op of Use.
func (m *Mirror) FetchMissing(ctx context.Context, shas []string) error {
	missing, err := m.missing(ctx, shas)
	if err != nil || len(missing) == 0 {
		return err
	}
	if _, err := m.transport().fetch(ctx, missing); err != nil {
		return err
	}
	// The remote holds back what the tips claim, which only a corrupt mirror lacks.
	if missing, err = m.missing(ctx, missing); err == nil && len(missing) > 0 {
		err = &git.Error{Verb: "fetch", Stderr: "missing object " + missing[0]}
	}
	return err
}

func (m *Mirror) missing(ctx context.Context, shas []string) ([]string, error) {
	check := m.Git("cat-file", "--batch-check")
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

// fetching runs op as the only fetch into the mirror.
func (m *Mirror) fetching(ctx context.Context, op func() error) error {
	select {
	case m.fetchTurn <- struct{}{}:
		defer func() { <-m.fetchTurn }()
		return locked(ctx, m.dir+".fetch.lock", (*flock.Flock).TryLockContext, op)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// tipRefs holds what was fetched, so that the next fetch can say what it has.
// The names are digests: no branch name can clash with another or with a path.
// They are never packed, so each is a file.
const tipRefs = "refs/tips"

func tipRef(source string) string { return tipRefs + "/" + disk.Digest(source) }

// tip returns the commit that a tip's ref holds.
func (m *Mirror) tip(ref string) (string, error) {
	sha, err := os.ReadFile(filepath.Join(m.dir, ref))
	return strings.TrimSpace(string(sha)), err
}

// tips returns the commits that the mirror holds with all their history.
func (m *Mirror) tips() (shas []string) {
	for _, file := range disk.List(filepath.Join(m.dir, tipRefs)) {
		if sha, _ := m.tip(tipRefs + "/" + file.Name()); git.IsSHA(sha) { // it may have been tidied away
			shas = append(shas, sha)
		}
	}
	return shas
}

func (m *Mirror) setTip(source, sha string) error {
	staging := m.store.disk.TempName()
	if err := errors.Join(os.WriteFile(staging, []byte(sha+"\n"), 0o644), os.Rename(staging, filepath.Join(m.dir, tipRef(source)))); err != nil {
		return fmt.Errorf("record a fetched ref: %w", err)
	}
	return nil
}

func badBranch(ref string) error {
	return failure.New(failure.User,
		fmt.Sprintf("%q is not a valid branch name.", strings.TrimPrefix(ref, "refs/heads/")), "Use a name that git accepts.")
}
