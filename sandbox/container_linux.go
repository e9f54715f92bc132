package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/rs/zerolog"
	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/sandbox/docker"
	"github.com/moltenhub-app/moltenhub/sandbox/tier"
)

// containers is the back end whose jails are an engine's containers.
type containers struct {
	*Sandbox
	engine *docker.Engine
	image  string
}

func (c containers) unenforced(ctx context.Context) ([]tier.Resource, error) {
	resources, err := c.engine.Unenforced(ctx)
	if err != nil {
		return nil, engineFault(err)
	}
	return resources, nil
}

func (c containers) sweep(ctx context.Context) error { return c.engine.Sweep(ctx) }

func (c containers) run(ctx context.Context, spec Spec) (int, error) {
	berth, err := c.engine.Claim()
	if err != nil {
		return -1, fmt.Errorf("prepare the container: %w", err)
	}
	defer func() {
		if err := berth.Close(ctx); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("a container is left to the next sweep")
		}
	}()
	streams := streamsOf(spec)
	door, err := c.create(ctx, berth, spec, streams.merged())
	if err != nil {
		return -1, err
	}
	defer door.close()
	return attend(ctx, berth, door, spec, streams)
}

// attend starts a container, and serves its input and its gateway until it ends.
func attend(ctx context.Context, berth *docker.Berth, door *door, spec Spec, streams streams) (int, error) {
	stdin, feed, err := os.Pipe()
	if err != nil {
		return -1, fmt.Errorf("open the container's input: %w", err)
	}
	running, abandon := context.WithCancel(ctx)
	defer abandon()
	var (
		startErr error
		starved  bool
		serving  conc.WaitGroup
	)
	serving.Go(func() {
		defer feed.Close()
		_, _ = io.Copy(feed, streams.stdin) // a command need not read its input
	})
	serving.Go(func() {
		control, err := door.accept(stdin)
		if startErr = err; err != nil {
			return
		}
		// Closing is also what tells init to end, should the engine be out of reach.
		defer control.close()
		defer context.AfterFunc(running, func() { control.conn.Close() })()
		if startErr = control.awaitReady(ctx, spec.Gateway); startErr != nil && !errors.Is(startErr, io.EOF) {
			abandon()
		}
		control.awaitEnd(ctx)
		starved = control.starved
	})
	exit, err := berth.Run(running, streams.stdout, streams.stderr)
	if err != nil {
		abandon()
	}
	door.close()
	feed.Close()
	serving.Wait()
	// Init knows of every process but itself, and Podman only of init.
	if starved || exit.OutOfMemory {
		spec.starved()
	}
	switch {
	case startErr != nil && !errors.Is(startErr, io.EOF):
		return -1, startErr
	case err != nil:
		return -1, engineFault(err)
	case startErr != nil:
		return -1, &UnavailableError{Reason: Diagnose(streams.complaint.String()).Reason, Remedy: remedyContainer}
	}
	return exit.Code, nil
}

// create makes the container for a Spec, and the door by which its init calls back.
func (c containers) create(ctx context.Context, berth *docker.Berth, spec Spec, merged bool) (*door, error) {
	mounts, err := c.mounts(berth.Dir, spec, merged)
	if err != nil {
		return nil, fmt.Errorf("prepare the container: %w", err)
	}
	door, err := openDoor(berth.Dir)
	if err != nil {
		return nil, fmt.Errorf("open the container's socket: %w", err)
	}
	err = berth.Create(ctx, docker.Container{
		Image: cmp.Or(spec.Image, c.image), Command: []string{Self, superviseFlag}, Tier: spec.Tier, Limits: spec.Limits,
		Mounts: append(mounts, docker.Mount{Source: filepath.Join(berth.Dir, doorFile), Target: jailDoor}),
	})
	if err != nil {
		door.close()
		return nil, engineFault(err)
	}
	return door, nil
}

// mounts returns all that the container sees of the host, and writes its files to dir.
func (c containers) mounts(dir string, spec Spec, merged bool) ([]docker.Mount, error) {
	args, err := spec.command()
	if err != nil {
		return nil, err
	}
	orders, err := json.Marshal(launch{Args: args, Dir: cmp.Or(spec.Dir, "/"), Env: spec.environment(), Isolated: spec.Tier.Isolates(), Merged: merged})
	if err != nil {
		return nil, err
	}
	files := append(slices.Clone(spec.Files), File{jailLaunch, orders})
	if spec.Tier.Isolates() {
		files = append(accounts(), files...)
	}
	all := slices.Concat(c.own(), spec.Mounts)
	for i, file := range files {
		source := filepath.Join(dir, "file-"+strconv.Itoa(i))
		if err := os.WriteFile(source, file.Content, 0o644); err != nil {
			return nil, err
		}
		all = append(all, Mount{Source: source, Target: file.Path})
	}

	mounts := make([]docker.Mount, len(all))
	for i, m := range all {
		if m.Mode == Overlay && m.Scratch == "" {
			m.Scratch = filepath.Join(dir, "scratch-"+strconv.Itoa(i))
		}
		if mounts[i], err = c.mount(m); err != nil {
			return nil, fmt.Errorf("mount %s: %w", m.Target, err)
		}
	}
	return mounts, nil
}

func (c containers) mount(m Mount) (docker.Mount, error) {
	m, err := m.prepare()
	if err != nil {
		return docker.Mount{}, err
	}
	for _, path := range c.hidden {
		if within(resolve(path), m.Source) {
			return docker.Mount{}, fmt.Errorf("it would reveal %s", path)
		}
	}
	made := docker.Mount{Source: m.Source, Target: m.Target, Writable: m.Mode == Writable}
	if m.Mode == Overlay {
		made.Overlay = &docker.Overlay{Lower: append([]string{m.Source}, m.Layers...), Upper: Written(m.Scratch), Work: m.work()}
	}
	return made, nil
}

func engineFault(err error) error {
	if errors.Is(err, docker.ErrNoImage) {
		return &UnavailableError{Reason: err.Error(), Remedy: remedyImage}
	}
	return &UnavailableError{Reason: err.Error(), Remedy: remedyEngine}
}
