package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// minFree is the space that a base needs to take on another checkout.
const minFree = 512 << 20

// A base is a place for workspaces, on one file system.
type base struct {
	dir     string
	scratch string       // this process's own
	alive   *flock.Flock // held while scratch is in use
}

func openBase(dir string) (*base, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := checkOwned(dir); err != nil {
		return nil, err
	}
	b := &base{dir: dir, scratch: filepath.Join(dir, "scratch", rand.Text())}
	if err := makeDirs(dir, "tasks", "scratch"); err != nil {
		return nil, err
	}
	// The lock comes first, or a sweep could take the directory for an orphan.
	b.alive = flock.New(b.scratch + ".lock")
	if err := b.alive.Lock(); err != nil {
		return nil, err
	}
	if err := os.Mkdir(b.scratch, 0o700); err != nil {
		return nil, errors.Join(err, b.alive.Close())
	}
	return b, nil
}

// close deletes the scratch directory. What it cannot is left to a sweep.
func (b *base) close() {
	if git.RemoveAll(context.Background(), b.scratch) == nil {
		_ = os.Remove(b.alive.Path())
	}
	_ = b.alive.Close()
}

func (b *base) tasks() string { return filepath.Join(b.dir, "tasks") }

// tempName returns an unused path in scratch.
func (b *base) tempName() string { return filepath.Join(b.scratch, rand.Text()) }

// adoptOrphans calls take with the scratch directory of each dead process.
func (b *base) adoptOrphans(take func(dir string) error) error {
	parent := filepath.Dir(b.scratch)
	entries, err := os.ReadDir(parent)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".lock") {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		owner := flock.New(dir + ".lock")
		dead, lockErr := owner.TryLock()
		if dead {
			lockErr = errors.Join(take(dir), os.Remove(owner.Path()), owner.Close())
		}
		err = errors.Join(err, lockErr)
	}
	return err
}

// firstWithRoom returns the first base that has room.
func firstWithRoom(bases []*base, free func(dir string) uint64) (*base, error) {
	for _, b := range bases {
		if free(b.dir) >= minFree {
			return b, nil
		}
	}
	return nil, failure.Wrap(ErrNoRoom, failure.Infrastructure,
		"The server has less than 512 MiB free for workspaces.", "Ask the operator to free some space, then retry.")
}

func makeDirs(parent string, names ...string) error {
	for _, name := range names {
		if err := os.MkdirAll(filepath.Join(parent, name), 0o755); err != nil {
			return err
		}
	}
	return nil
}

// writeFiles creates the files, by relative path, and their directories.
func writeFiles(dir string, files map[string]string) error {
	for name, content := range files {
		if err := makeDirs(dir, filepath.Dir(name)); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
