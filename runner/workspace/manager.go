// Package workspace makes every git call: it keeps a mirror of each
// repository, gives each task fresh checkouts, and turns what the agent left
// in them into commits.
//
// The host runs git only in mirrors and in checkouts that no jail has seen.
// In the jail a checkout's .git is read-only and borrows the mirror's objects.
// Work leaves the jail as a [Change], a pack that is checked before it enters
// the mirror, so it can be stored and then committed on any node.
//
// Checkouts hold the repository's bytes exactly. Line-ending conversion and
// filters are off, so a file changes only when something edits it. Submodules
// and LFS content are added through a [Folder], before any jail has run.
//
// On disk:
//
//	DataDir/mirrors/<hash>.git                  one per repository, shared by processes
//	<base>/tasks/<id>/<name>                    a checkout's files
//	<base>/tasks/<id>/.moltenhub-agent-io       the task's home and scratch
//	<base>/tasks/<id>/.moltenhub-state/<name>   what the jail may not write
//	<base>/scratch/<process>                    spares, work in progress, trash
//
// Everything is built in scratch and renamed into place, so a kill at any
// moment leaves nothing half made.
package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
	"github.com/moltenhub-app/moltenhub/sandbox"
)

// Options configures a Manager.
type Options struct {
	DataDir       string        // holds the mirrors and the disk base
	PreferredBase string        // optional: a faster place for workspaces, such as a tmpfs
	Keep          time.Duration // how long Sweep spares a workspace after its last use
	Sandbox       *sandbox.Sandbox
	// Guest is for a process whose tasks the server does not know. Its
	// workspaces lie apart, so that neither sweeps the other's.
	Guest bool
}

// Manager owns the mirrors and workspaces of one data directory. Several
// processes may each have a Manager for the same one.
type Manager struct {
	mirrorDir string
	keep      time.Duration
	guest     bool
	sandbox   *sandbox.Sandbox
	bases     []*base // in order of preference
	disk      *base
	spares    spares

	lifetime context.Context
	stop     context.CancelFunc
	chores   conc.WaitGroup
	deleting sync.Mutex // one deletion at a time leaves the disk to the tasks

	mu      sync.Mutex
	closed  bool
	mirrors map[string]*mirrorState
}

// New prepares the directories. Close releases them.
func New(o Options) (*Manager, error) {
	if o.DataDir == "" {
		return nil, errors.New("open workspaces: no data directory")
	}
	dataDir, err := filepath.Abs(o.DataDir)
	if err != nil {
		return nil, fmt.Errorf("open workspaces: %w", err)
	}
	m := &Manager{
		mirrorDir: filepath.Join(dataDir, "mirrors"),
		keep:      o.Keep,
		guest:     o.Guest,
		sandbox:   o.Sandbox,
		mirrors:   map[string]*mirrorState{},
	}
	if err := os.MkdirAll(m.mirrorDir, 0o700); err != nil {
		return nil, fmt.Errorf("open workspaces: %w", err)
	}
	m.lifetime, m.stop = context.WithCancel(context.Background())

	dirs := []string{filepath.Join(dataDir, "workspaces")}
	if o.PreferredBase != "" {
		// Other data directories may prefer the same place.
		dirs = []string{filepath.Join(o.PreferredBase, "moltenhub-"+digest(dataDir)), dirs[0]}
	}
	for _, dir := range dirs {
		if o.Guest {
			dir += "-run"
		}
		if m.disk, err = openBase(dir); err != nil {
			m.Close()
			return nil, fmt.Errorf("open workspace base %s: %w", dir, err)
		}
		m.bases = append(m.bases, m.disk)
	}
	return m, nil
}

// CheckGit returns the installed git's version, and a failure if git is
// missing or too old.
func CheckGit(ctx context.Context) (version string, err error) { return git.CheckVersion(ctx) }

// Close stops background work and finishes deleting what was discarded.
func (m *Manager) Close() {
	m.mu.Lock()
	again := m.closed
	m.closed = true
	m.mu.Unlock()
	if again {
		return
	}
	m.stop()
	m.chores.Wait()
	for _, b := range m.bases {
		b.close()
	}
}

// Sweep deletes the workspaces that are not in use and were last used longer
// ago than Keep, idle spares, and whatever dead processes left behind.
func (m *Manager) Sweep(ctx context.Context, inUse func(taskID string) bool) {
	for _, dir := range m.spares.expire(time.Now().Add(-spareLife)) {
		m.remove(ctx, dir)
	}
	for _, b := range m.bases {
		tasks, err := os.ReadDir(b.tasks())
		err = errors.Join(err, b.adoptOrphans(func(dir string) error { return m.discard(ctx, b, dir) }))
		before := m.sweepBefore(b)
		for _, task := range tasks {
			if info, statErr := task.Info(); statErr == nil && info.ModTime().Before(before) && !inUse(task.Name()) {
				err = errors.Join(err, m.discard(ctx, b, filepath.Join(b.tasks(), task.Name())))
			}
		}
		if err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("sweep workspaces")
		}
	}
}

// background runs chore until it ends or the Manager closes. Only the logger
// is taken from ctx.
func (m *Manager) background(ctx context.Context, name string, chore func(context.Context) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return
	}
	log := zerolog.Ctx(ctx)
	m.chores.Go(func() {
		if err := chore(log.WithContext(m.lifetime)); err != nil && m.lifetime.Err() == nil {
			log.Warn().Err(err).Msg(name)
		}
	})
}

// discard frees the name dir, if it exists, at once and deletes its contents
// in the background.
func (m *Manager) discard(ctx context.Context, b *base, dir string) error {
	trash := b.tempName()
	if err := os.Rename(dir, trash); errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("discard: %w", err)
	}
	m.remove(ctx, trash)
	return nil
}

// remove deletes a directory of this process's scratch in the background.
func (m *Manager) remove(ctx context.Context, dir string) {
	m.background(ctx, "delete a used directory", func(ctx context.Context) error {
		m.deleting.Lock()
		defer m.deleting.Unlock()
		return git.RemoveAll(ctx, dir)
	})
}

// digest turns any text into a file name.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}
