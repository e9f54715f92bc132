package docker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/moby/moby/client"
	"github.com/rs/xid"
)

const (
	// Label marks containers and volumes. Its value is their berth's directory.
	Label = "moltenhub.berth"

	lockFile = "lock"
	// removalTime bounds a removal, which goes on after its context has ended.
	removalTime = time.Minute
)

// Berth is the place of one container.
type Berth struct {
	// Dir is for files that go when the container does. No container sees it whole.
	Dir string

	engine  *Engine
	lock    *flock.Flock
	volumes []string
}

// Claim makes a berth. The caller must Close it.
func (e *Engine) Claim() (*Berth, error) {
	if err := os.MkdirAll(e.dir, 0o700); err != nil {
		return nil, err
	}
	// This keeps a sweep from finding the berth before it is locked.
	all := flock.New(e.dir + ".lock")
	if err := all.RLock(); err != nil {
		return nil, err
	}
	defer all.Close()
	b := e.berth(xid.New().String())
	if err := os.Mkdir(b.Dir, 0o700); err != nil {
		return nil, err
	}
	return b, b.lock.Lock()
}

func (e *Engine) berth(name string) *Berth {
	dir := filepath.Join(e.dir, name)
	return &Berth{Dir: dir, engine: e, lock: flock.New(filepath.Join(dir, lockFile))}
}

// Name returns the name of the berth's container.
func (b *Berth) Name() string { return "moltenhub-" + filepath.Base(b.Dir) }

// Close removes the container, running or not, with its volumes and files. What
// it cannot remove is left to a sweep.
func (b *Berth) Close(ctx context.Context) error {
	defer b.lock.Close()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalTime)
	defer cancel()
	api := b.engine.api
	_, err := insist(ctx, func() (client.ContainerRemoveResult, error) {
		// The engine would otherwise give the command time to end by itself. This fails if it has.
		_, _ = api.ContainerKill(ctx, b.Name(), client.ContainerKillOptions{Signal: "KILL"})
		removed, err := api.ContainerRemove(ctx, b.Name(), client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
		return removed, unlessGone(err)
	})
	if err != nil {
		return fmt.Errorf("remove the container: %w", err)
	}
	for _, volume := range b.volumes {
		_, err := insist(ctx, func() (client.VolumeRemoveResult, error) {
			removed, err := api.VolumeRemove(ctx, volume, client.VolumeRemoveOptions{})
			return removed, unlessGone(err)
		})
		if err != nil {
			return fmt.Errorf("remove the container's volume: %w", err)
		}
	}
	return os.RemoveAll(b.Dir)
}

// Sweep removes the containers, volumes and berths of processes that are gone.
func (e *Engine) Sweep(ctx context.Context) error {
	orphans, err := e.orphans(ctx)
	for _, b := range orphans {
		err = errors.Join(err, b.Close(ctx))
	}
	return err
}

func (e *Engine) orphans(ctx context.Context) ([]*Berth, error) {
	labelled := client.Filters{}.Add("label", Label)
	containers, err := insist(ctx, func() (client.ContainerListResult, error) {
		return e.api.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: labelled})
	})
	if err != nil {
		return nil, fmt.Errorf("list containers: %w", err)
	}
	volumes, err := insist(ctx, func() (client.VolumeListResult, error) {
		return e.api.VolumeList(ctx, client.VolumeListOptions{Filters: labelled})
	})
	if err != nil {
		return nil, fmt.Errorf("list volumes: %w", err)
	}
	if err := os.MkdirAll(e.dir, 0o700); err != nil {
		return nil, err
	}
	all := flock.New(e.dir + ".lock")
	if err := all.Lock(); err != nil {
		return nil, err
	}
	defer all.Close()
	entries, err := os.ReadDir(e.dir)
	if err != nil {
		return nil, err
	}

	// The engine may have finished a container after its berth was closed, so both are asked.
	volumesOf := map[string][]string{}
	for _, entry := range entries {
		volumesOf[filepath.Join(e.dir, entry.Name())] = nil
	}
	for _, c := range containers.Items {
		volumesOf[c.Labels[Label]] = nil
	}
	for _, v := range volumes.Items {
		volumesOf[v.Labels[Label]] = append(volumesOf[v.Labels[Label]], v.Name)
	}
	var orphans []*Berth
	for dir, volumes := range volumesOf {
		if filepath.Dir(dir) != e.dir {
			continue // another server's
		}
		b := e.berth(filepath.Base(dir))
		if free, err := b.lock.TryLock(); free || errors.Is(err, os.ErrNotExist) {
			b.volumes, orphans = volumes, append(orphans, b)
		}
	}
	return orphans, nil
}
