package mirror

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// ErrNoCommit is in the chain of a failure over a commit that neither the
// mirror nor the remote has.
var ErrNoCommit = git.ErrNoCommit

// Access is what a token must allow.
type Access int

// The levels of access.
const (
	Read Access = iota
	Write
)

// Remote is a repository elsewhere.
type Remote struct {
	Key string // any text that identifies it for good, such as "github.com/123"
	URL string // https, ssh or a path
	// Token is called for every fetch and push, and is only for GitHub. Without
	// it, the user's own git and ssh set-up applies.
	Token func(context.Context, Access) (string, error)
}

// Mirror is the local bare copy of a remote. It is safe for concurrent use,
// and every method fetches the commits it is given if the mirror lacks them.
type Mirror struct {
	*state
	store  *Store
	remote Remote
}

// state is shared by this process's Mirrors of one repository.
type state struct {
	dir       string
	fetchTurn chan struct{} // queues fetches here, so that only other processes poll the file lock
	tidying   atomic.Bool

	mu      sync.Mutex
	checked map[string]bool // fingerprints of changes that passed Import
}

// Key returns the remote's.
func (m *Mirror) Key() string { return m.remote.Key }

// Use runs op, which reads the given commits, and repeats it after each
// remedy that applies: fetching the commits, then rebuilding the mirror.
// Trying first saves a process on every call that needs neither.
func (m *Mirror) Use(ctx context.Context, needs []string, op func() error) error {
	for _, sha := range needs {
		if !git.IsSHA(sha) {
			return fmt.Errorf("%q is not a full object name", sha)
		}
	}
	attempt := func() error {
		err := op()
		if _, failed := errors.AsType[*git.Error](err); !failed || len(needs) == 0 {
			return err
		}
		if err := m.FetchMissing(ctx, needs); err != nil {
			return err
		}
		// Also when none was missing: another task may have just fetched it.
		return op()
	}
	err := m.shared(ctx, attempt)
	if !git.SuggestsDamage(err) {
		return err
	}
	if repairErr := m.repair(ctx); repairErr != nil {
		return errors.Join(err, repairErr)
	}
	m.refill(ctx)
	// Also when the mirror was sound: another task may have just rebuilt it.
	return m.shared(ctx, attempt)
}

// output runs one command that reads the given commits.
func (m *Mirror) output(ctx context.Context, needs []string, args ...string) (out []byte, err error) {
	err = m.Use(ctx, needs, func() error {
		out, err = m.Git(args...).Run(ctx)
		return err
	})
	return out, err
}

// shared runs op while the mirror exists and nobody can rebuild or remove it.
func (m *Mirror) shared(ctx context.Context, op func() error) error {
	return locked(ctx, m.dir+".lock", (*flock.Flock).TryRLockContext, func() error {
		if err := m.create(); err != nil {
			return fmt.Errorf("create mirror: %w", err)
		}
		_ = disk.Touch(m.dir) // a mirror that misses a use is at worst fetched again
		return op()
	})
}

// create makes the mirror unless it exists. Writing the few files saves a
// process and keeps templates and git's changing defaults out.
func (m *Mirror) create() error {
	if disk.Exists(m.dir) {
		return nil
	}
	staging := m.store.disk.TempName()
	defer os.RemoveAll(staging)
	if err := initBare(staging); err != nil {
		return err
	}
	if err := os.Rename(staging, m.dir); err != nil && !disk.Exists(m.dir) {
		return err
	}
	return nil
}

func initBare(dir string) error {
	err := errors.Join(
		disk.MakeDirs(dir, fetchedDir+"/pack", madeDir+"/pack", tipRefs),
		disk.WriteFiles(dir, map[string]string{
			"config":          "[core]\n\trepositoryformatversion = 0\n\tbare = true\n",
			"info/attributes": git.ExactBytes,
		}))
	if err != nil {
		return err
	}
	// Without it git finds no repository, so one that is half made is rebuilt.
	return disk.WriteFiles(dir, map[string]string{"HEAD": "ref: refs/heads/none\n"})
}

// locked runs op under a file lock, which the kernel frees if the process dies.
func locked(ctx context.Context, path string, acquire func(*flock.Flock, context.Context, time.Duration) (bool, error), op func() error) error {
	lock := flock.New(path)
	defer lock.Close()
	if _, err := acquire(lock, ctx, 10*time.Millisecond); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return fmt.Errorf("lock mirror: %w", err)
	}
	return op()
}
