// Package mirror keeps a bare copy of each repository, and does all the git
// work that needs no files: fetching, reading, comparing, merging, committing
// and pushing.
//
// Unpublished work is a [Change], a pack that is checked before it enters a
// mirror, so it can be stored and then committed on any node. There it stays
// apart from the fetched objects, which jails can read.
//
// A mirror is only a cache. Its methods fetch the commits that it lacks, and
// rebuild it when git finds it corrupt. Several processes may share one.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/moltenhub-app/moltenhub/runner/github/lag"
	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
)

// life is how long a mirror outlives its last use.
const life = 14 * 24 * time.Hour

// Store holds the mirrors of one directory.
type Store struct {
	dir      string
	disk     *disk.Disk
	borrowed func(objects string) []string
	http     http.RoundTripper

	mu     sync.Mutex
	states map[string]*state
}

// Open returns the store in dir, which must be on d's file system. Borrowed
// returns the commits that others are reading from a mirror's objects directory;
// they are fetched again when it is rebuilt.
func Open(dir string, d *disk.Disk, borrowed func(objects string) []string) (*Store, error) {
	pool := http.DefaultTransport.(*http.Transport).Clone()
	pool.MaxIdleConnsPerHost = 16
	pool.HTTP2 = &http.HTTP2Config{SendPingTimeout: 15 * time.Second}
	return &Store{dir: dir, disk: d, borrowed: borrowed, http: lag.OfGit(pool), states: map[string]*state{}}, os.MkdirAll(dir, 0o700)
}

func (s *Store) path(key string) string { return filepath.Join(s.dir, disk.Digest(key)+".git") }

// Of returns the mirror of remote, which is created on first use.
func (s *Store) Of(remote Remote) *Mirror {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.states[remote.Key] == nil {
		s.states[remote.Key] = &state{dir: s.path(remote.Key), fetchTurn: make(chan struct{}, 1), checked: map[string]bool{}}
	}
	return &Mirror{state: s.states[remote.Key], store: s, remote: remote}
}

// Has reports whether there is a mirror of the repository that key identifies.
func (s *Store) Has(key string) bool { return disk.Exists(s.path(key)) }

// Remove deletes a repository's mirror, once the git calls that are using it have ended.
func (s *Store) Remove(ctx context.Context, key string) error {
	return locked(ctx, s.path(key)+".lock", (*flock.Flock).TryLockContext, func() error { return s.disk.Discard(ctx, s.path(key)) })
}

// Sweep deletes the mirrors that had been idle for two weeks at the given time.
func (s *Store) Sweep(ctx context.Context, at time.Time) (err error) {
	for _, file := range disk.List(s.dir) {
		if file.IsDir() {
			err = errors.Join(err, s.sweep(ctx, filepath.Join(s.dir, file.Name()), at.Add(-life)))
		}
	}
	if err != nil {
		return fmt.Errorf("sweep mirrors: %w", err)
	}
	return nil
}

func (s *Store) sweep(ctx context.Context, dir string, usedBefore time.Time) error {
	lock := flock.New(dir + ".lock")
	if free, err := lock.TryLock(); !free {
		return err
	}
	defer lock.Close()
	if info, err := os.Stat(dir); err == nil && info.ModTime().Before(usedBefore) {
		return s.disk.Discard(ctx, dir)
	}
	return nil
}
