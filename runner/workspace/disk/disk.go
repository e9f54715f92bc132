// Package disk keeps a directory that several processes work in.
//
// Each process has a scratch directory of its own there. Everything is built in
// scratch and renamed into place, and renamed back to be deleted, so a kill at
// any moment leaves nothing half made. Another process clears what a dead one left.
package disk

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/rs/zerolog"
	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// Disk is one process's use of a directory on one file system.
type Disk struct {
	Dir string

	scratch string
	alive   *flock.Flock // held while scratch is in use

	lifetime context.Context
	stop     context.CancelFunc
	starting sync.Mutex // no chore starts after the lifetime has ended
	chores   conc.WaitGroup
	deleting sync.Mutex // one deletion at a time leaves the disk to the tasks
}

// Open makes dir if need be, and this process's scratch directory in it.
func Open(dir string) (*Disk, error) {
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
	if err := MakeDirs(dir, "scratch"); err != nil {
		return nil, err
	}
	d := &Disk{Dir: dir, scratch: filepath.Join(dir, "scratch", rand.Text())}
	// The lock comes first, or a sweep could take the directory for an orphan.
	d.alive = flock.New(d.scratch + ".lock")
	if err := d.alive.Lock(); err != nil {
		return nil, err
	}
	if err := os.Mkdir(d.scratch, 0o700); err != nil {
		return nil, errors.Join(err, d.alive.Close())
	}
	d.lifetime, d.stop = context.WithCancel(context.Background())
	return d, nil
}

// Close ends the chores and deletes the scratch directory. What it cannot is left to a sweep.
func (d *Disk) Close() {
	d.starting.Lock()
	d.stop()
	d.starting.Unlock()
	d.chores.Wait()
	if git.RemoveNow(context.Background(), d.scratch) == nil {
		_ = os.Remove(d.alive.Path())
	}
	_ = d.alive.Close()
}

// TempName returns an unused path in scratch.
func (d *Disk) TempName() string { return filepath.Join(d.scratch, rand.Text()) }

// Background runs chore until it ends or the Disk closes. Only the logger is taken from ctx.
func (d *Disk) Background(ctx context.Context, name string, chore func(context.Context) error) {
	d.starting.Lock()
	defer d.starting.Unlock()
	if d.lifetime.Err() != nil {
		return
	}
	log := zerolog.Ctx(ctx)
	d.chores.Go(func() {
		if err := chore(log.WithContext(d.lifetime)); err != nil && d.lifetime.Err() == nil {
			log.Warn().Err(err).Msg(name)
		}
	})
}

// Discard frees the name dir, if it exists, at once and deletes its contents in the background.
func (d *Disk) Discard(ctx context.Context, dir string) error {
	trash := d.TempName()
	if err := os.Rename(dir, trash); errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("discard: %w", err)
	}
	d.Remove(ctx, trash)
	return nil
}

// Remove deletes a directory in scratch in the background.
func (d *Disk) Remove(ctx context.Context, dir string) {
	d.Background(ctx, "delete a used directory", func(ctx context.Context) error {
		d.deleting.Lock()
		defer d.deleting.Unlock()
		return git.RemoveAll(ctx, dir)
	})
}

// Sweep discards the scratch directories of dead processes.
func (d *Disk) Sweep(ctx context.Context) (failed error) {
	for _, dir := range d.others() {
		owner := flock.New(dir + ".lock")
		dead, err := owner.TryLock()
		if dead {
			err = errors.Join(d.Discard(ctx, dir), os.Remove(owner.Path()), owner.Close())
		}
		failed = errors.Join(failed, err)
	}
	return failed
}

// Neighbours returns when each other process opened the directory.
func (d *Disk) Neighbours() (opened []time.Time) {
	for _, dir := range d.others() {
		if lock, err := os.Stat(dir + ".lock"); err == nil {
			opened = append(opened, lock.ModTime())
		}
	}
	return opened
}

// others returns the scratch directories of other processes.
func (d *Disk) others() (dirs []string) {
	parent := filepath.Dir(d.scratch)
	for _, file := range List(parent) {
		if dir := filepath.Join(parent, file.Name()); dir != d.scratch && !strings.HasSuffix(dir, ".lock") {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
