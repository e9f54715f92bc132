package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/rs/zerolog"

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
	// Token is called for every fetch and push. Without it, the user's own
	// git and ssh set-up applies.
	Token func(context.Context, Access) (string, error)
}

// Mirror is the local bare copy of a remote. It is safe for concurrent use,
// and every method fetches the commits it is given if the mirror lacks them.
type Mirror struct {
	*mirrorState
	manager *Manager
	remote  Remote
}

// mirrorState is shared by this process's Mirrors of one repository.
type mirrorState struct {
	dir       string
	fetchTurn chan struct{} // queues fetches here, so that only other processes poll the file lock
	lastFetch atomic.Pointer[time.Time]
	tidying   atomic.Bool

	mu      sync.Mutex
	checked map[string]bool // fingerprints of changes that passed Import
}

// Mirror returns the mirror of remote, which is created on first use.
func (m *Manager) Mirror(remote Remote) *Mirror {
	m.mu.Lock()
	defer m.mu.Unlock()
	state := m.mirrors[remote.Key]
	if state == nil {
		state = &mirrorState{
			dir:       filepath.Join(m.mirrorDir, digest(remote.Key)+".git"),
			fetchTurn: make(chan struct{}, 1),
			checked:   map[string]bool{},
		}
		m.mirrors[remote.Key] = state
	}
	return &Mirror{mirrorState: state, manager: m, remote: remote}
}

// RemoveMirror deletes the mirror and the spare checkouts of a repository,
// once the git calls that are using it have ended.
func (m *Manager) RemoveMirror(ctx context.Context, key string) error {
	r := m.Mirror(Remote{Key: key})
	return locked(ctx, r.dir+".lock", (*flock.Flock).TryLockContext, func() error {
		for _, dir := range m.spares.forget(r.dir) {
			m.remove(ctx, dir)
		}
		return m.discard(ctx, m.disk, r.dir)
	})
}

func (r *Mirror) objects() string { return filepath.Join(r.dir, "objects") }

func (r *Mirror) git(args ...string) git.Command { return git.Command{GitDir: r.dir, Args: args} }

// use runs op, which reads the given commits, and repeats it after each
// remedy that applies: fetching the commits, then rebuilding the mirror.
// Trying first saves a process on every call that needs neither.
func (r *Mirror) use(ctx context.Context, needs []string, op func() error) error {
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
		if err := r.fetchMissing(ctx, needs); err != nil {
			return err
		}
		// Also when none was missing: another task may have just fetched it.
		return op()
	}
	err := r.shared(ctx, attempt)
	if !git.SuggestsDamage(err) {
		return err
	}
	if repairErr := r.repair(ctx); repairErr != nil {
		return errors.Join(err, repairErr)
	}
	r.refill(ctx)
	// Also when the mirror was sound: another task may have just rebuilt it.
	return r.shared(ctx, attempt)
}

// output runs one command that reads the given commits.
func (r *Mirror) output(ctx context.Context, needs []string, args ...string) (out []byte, err error) {
	err = r.use(ctx, needs, func() error {
		out, err = r.git(args...).Run(ctx)
		return err
	})
	return out, err
}

// shared runs op while the mirror exists and nobody can rebuild or remove it.
func (r *Mirror) shared(ctx context.Context, op func() error) error {
	return locked(ctx, r.dir+".lock", (*flock.Flock).TryRLockContext, func() error {
		if err := r.create(); err != nil {
			return fmt.Errorf("create mirror: %w", err)
		}
		r.touch()
		return op()
	})
}

// create makes the mirror unless it exists. Writing the few files saves a
// process and keeps templates and git's changing defaults out.
func (r *Mirror) create() error {
	if exists(r.dir) {
		return nil
	}
	staging := r.manager.disk.tempName()
	defer os.RemoveAll(staging)
	if err := initBare(staging); err != nil {
		return err
	}
	if err := os.Rename(staging, r.dir); err != nil && !exists(r.dir) {
		return err
	}
	return nil
}

func initBare(dir string) error {
	return errors.Join(
		makeDirs(dir, "objects/pack", tipRefs),
		writeFiles(dir, map[string]string{
			"config":          "[core]\n\trepositoryformatversion = 0\n\tbare = true\n",
			"HEAD":            "ref: refs/heads/none\n",
			"info/attributes": exactBytes,
		}))
}

// repair empties the mirror if git finds it corrupt. The objects directory
// itself stays, so that running jails see it fill again.
func (r *Mirror) repair(ctx context.Context) error {
	return locked(ctx, r.dir+".lock", (*flock.Flock).TryLockContext, func() error {
		_, err := r.git("fsck", "--no-dangling", "--no-progress").Run(ctx)
		if _, corrupt := errors.AsType[*git.Error](err); !corrupt {
			return err
		}
		zerolog.Ctx(ctx).Warn().Err(err).Str("mirror", r.dir).Msg("rebuilding a corrupt mirror")
		// Refs go first: none may outlive its objects.
		for _, dir := range []string{r.dir, r.objects()} {
			entries, _ := os.ReadDir(dir) // initBare reports a directory that cannot be used
			for _, entry := range entries {
				if path := filepath.Join(dir, entry.Name()); path != r.objects() {
					if err := r.manager.discard(ctx, r.manager.disk, path); err != nil {
						return err
					}
				}
			}
		}
		return initBare(r.dir)
	})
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
