package docker

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/moltenhub-app/moltenhub/sandbox/tier"
)

// engineSocket is where Docker's clients look for the engine.
const engineSocket = "/var/run/docker.sock"

// Container describes a container.
type Container struct {
	Image   string
	Command []string // replaces the image's
	Tier    tier.Tier
	Limits  tier.Limits
	Mounts  []Mount
}

// Mount shows a host path in a container. Of two with one target, the later counts.
type Mount struct {
	Source, Target string
	Writable       bool
	// Overlay, if set, is mounted in place of Source.
	Overlay *Overlay
}

// Overlay is a stack of directories, of which only Upper is ever written.
type Overlay struct {
	Lower       []string // the lowest first
	Upper, Work string
}

// Create makes the berth's container and does not start it.
func (b *Berth) Create(ctx context.Context, c Container) error {
	traits, err := b.engine.learn(ctx)
	if err != nil {
		return err
	}
	host, err := b.engine.boundary(c.Tier)
	if err != nil {
		return err
	}
	host.Resources = traits.resources(c.Limits)
	for i, m := range c.Mounts {
		if slices.ContainsFunc(c.Mounts[i+1:], func(later Mount) bool { return later.Target == m.Target }) {
			continue
		}
		made, err := b.mount(ctx, m, strconv.Itoa(i))
		if err != nil {
			return fmt.Errorf("mount %s: %w", m.Target, err)
		}
		host.Mounts = append(host.Mounts, made)
	}
	config := &container.Config{
		Image: c.Image, Entrypoint: c.Command[:1], Cmd: c.Command[1:], User: traits.user(), WorkingDir: "/",
		Labels:       map[string]string{Label: b.Dir},
		AttachStdout: true, AttachStderr: true,
	}
	// An engine finishes a container whose request was abandoned, too late for Close.
	whole, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalTime)
	defer cancel()
	_, err = b.engine.api.ContainerCreate(whole, client.ContainerCreateOptions{Name: b.Name(), Config: config, HostConfig: host})
	if errdefs.IsNotFound(err) {
		return fmt.Errorf("%w %s", ErrNoImage, c.Image)
	} else if err != nil {
		return fmt.Errorf("create the container: %w", err)
	}
	return nil
}

// boundary returns what a tier lets a container have of the host.
func (e *Engine) boundary(t tier.Tier) (*container.HostConfig, error) {
	host := &container.HostConfig{
		Tmpfs:     map[string]string{"/tmp": "rw,exec,nosuid,nodev,mode=1777"},
		LogConfig: container.LogConfig{Type: "none"}, // output is the task's, and goes nowhere else
	}
	if t.Isolates() {
		host.NetworkMode, host.ReadonlyRootfs = "none", true
		// Root needs this capability to step into a user namespace, and leaves it outside.
		host.CapDrop, host.CapAdd = []string{"ALL"}, []string{"SETFCAP"}
		// The default profiles forbid the namespaces and mounts that Codex's sandbox is made of.
		host.SecurityOpt = []string{"no-new-privileges", "seccomp=unconfined", "apparmor=unconfined"}
		return host, nil
	}
	host.Privileged, host.PidMode, host.NetworkMode = true, "host", "bridge"
	if t == tier.FullAccess {
		socket, err := os.Stat(e.socket)
		if err != nil {
			return nil, err
		}
		host.NetworkMode = "host"
		host.Mounts = []mount.Mount{{Type: mount.TypeBind, Source: e.socket, Target: engineSocket}}
		host.GroupAdd = []string{fmt.Sprint(socket.Sys().(*syscall.Stat_t).Gid)}
	}
	return host, nil
}

// resources leaves out the limits that the engine would refuse.
func (t traits) resources(limits tier.Limits) (r container.Resources) {
	if !slices.Contains(t.unenforced, tier.Memory) {
		r.Memory, r.MemorySwap = limits.Memory, limits.Memory
	}
	// Unlike a number of CPUs, a quota may be more than the host has.
	if !slices.Contains(t.unenforced, tier.CPUs) && limits.CPUs > 0 {
		r.CPUPeriod = 100_000
		r.CPUQuota = int64(limits.CPUs * float64(r.CPUPeriod))
	}
	if !slices.Contains(t.unenforced, tier.Processes) && limits.Processes > 0 {
		r.PidsLimit = &limits.Processes
	}
	return r
}

// mount returns m for the engine. An overlay becomes a volume, which the engine
// mounts for as long as the container runs.
func (b *Berth) mount(ctx context.Context, m Mount, id string) (mount.Mount, error) {
	if m.Overlay == nil {
		source, err := b.alias(m.Source, id)
		return mount.Mount{Type: mount.TypeBind, Source: source, Target: m.Target, ReadOnly: !m.Writable}, err
	}
	dirs := append(slices.Clone(m.Overlay.Lower), m.Overlay.Upper, m.Overlay.Work)
	slices.Reverse(dirs)
	for i, dir := range dirs {
		var err error
		if dirs[i], err = b.alias(dir, fmt.Sprint(id, "-", i)); err != nil {
			return mount.Mount{}, err
		}
	}
	name := b.Name() + "-" + id
	b.volumes = append(b.volumes, name)
	// With userxattr, layers are written as the local back end writes them.
	options := fmt.Sprintf("userxattr,workdir=%s,upperdir=%s,lowerdir=%s", dirs[0], dirs[1], strings.Join(dirs[2:], ":"))
	_, err := b.engine.api.VolumeCreate(ctx, client.VolumeCreateOptions{
		Name: name, Driver: "local", Labels: map[string]string{Label: b.Dir},
		DriverOpts: map[string]string{"type": "overlay", "device": "overlay", "o": options},
	})
	return mount.Mount{Type: mount.TypeVolume, Source: name, Target: m.Target, VolumeOptions: &mount.VolumeOptions{NoCopy: true}}, err
}

// alias returns a link to path if it has characters that mount options are made of.
func (b *Berth) alias(path, id string) (string, error) {
	if !strings.ContainsAny(path, `,:="\`) {
		return path, nil
	}
	link := filepath.Join(b.Dir, "mount-"+id)
	return link, os.Symlink(path, link)
}
