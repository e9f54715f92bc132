// Package workspace gives each task fresh checkouts, and turns what the agent
// left in them into changes. With the packages below it, it makes every git call.
//
// The host runs git only in mirrors and in checkouts that no jail has seen.
// In the jail a checkout's .git is read-only and borrows the mirror's objects.
// Work leaves the jail as a [mirror.Change].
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
package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
	"github.com/moltenhub-app/moltenhub/sandbox"
)

// Options configures a Manager.
type Options struct {
	DataDir       string        // holds the mirrors and the last base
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
	Mirrors *mirror.Store

	keep    time.Duration
	guest   bool
	sandbox *sandbox.Sandbox
	bases   []*disk.Disk // the places for workspaces, in order of preference
	spares  spares
}

// New prepares the directories. Close releases them.
func New(o Options) (_ *Manager, err error) {
	if o.DataDir == "" {
		return nil, errors.New("open workspaces: no data directory")
	}
	dataDir, err := filepath.Abs(o.DataDir)
	if err != nil {
		return nil, fmt.Errorf("open workspaces: %w", err)
	}
	m := &Manager{keep: o.Keep, guest: o.Guest, sandbox: o.Sandbox}
	defer func() {
		if err != nil {
			m.Close()
		}
	}()

	dirs := []string{filepath.Join(dataDir, "workspaces")}
	if o.PreferredBase != "" {
		// Other data directories may prefer the same place.
		dirs = []string{filepath.Join(o.PreferredBase, "moltenhub-"+disk.Digest(dataDir)), dirs[0]}
	}
	for _, dir := range dirs {
		if o.Guest {
			dir += "-run"
		}
		base, err := disk.Open(dir)
		if err == nil {
			m.bases = append(m.bases, base)
			err = disk.MakeDirs(tasksIn(base), ".")
		}
		if err != nil {
			return nil, fmt.Errorf("open workspace base %s: %w", dir, err)
		}
	}
	if m.Mirrors, err = mirror.Open(filepath.Join(dataDir, "mirrors"), m.dataDisk(), m.borrowed); err != nil {
		return nil, fmt.Errorf("open mirrors: %w", err)
	}
	return m, nil
}

// dataDisk returns the base in the data directory.
func (m *Manager) dataDisk() *disk.Disk { return m.bases[len(m.bases)-1] }

func tasksIn(base *disk.Disk) string { return filepath.Join(base.Dir, "tasks") }

// CheckGit returns the installed git's version, and a failure if git is
// missing or too old.
func CheckGit(ctx context.Context) (version string, err error) { return git.CheckVersion(ctx) }

// Close stops background work and finishes deleting what was discarded.
func (m *Manager) Close() {
	for _, base := range m.bases {
		base.Close()
	}
}

// borrowed returns the commits of the checkouts that borrow a mirror's objects.
func (m *Manager) borrowed(objects string) (commits []string) {
	for _, base := range m.bases {
		for _, task := range disk.List(tasksIn(base)) {
			states := filepath.Join(tasksIn(base), task.Name(), stateDir)
			for _, tree := range disk.List(states) {
				link, _ := os.Readlink(filepath.Join(states, tree.Name(), objectsLink))
				head, _ := os.ReadFile(filepath.Join(states, tree.Name(), gitDir, "HEAD"))
				if sha := strings.TrimSpace(string(head)); link == objects && git.IsSHA(sha) {
					commits = append(commits, sha)
				}
			}
		}
	}
	return commits
}
