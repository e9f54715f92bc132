package cgroup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/moltenhub-app/moltenhub/sandbox/tier"
)

// period is the kernel's default span of CPU accounting, in microseconds.
const period = 100_000

// join is how a command enters groups of version 1, which no process can be
// born into. A thread that moves itself is spared the lock on all processes,
// which takes milliseconds to get.
const join = `while [ "$1" != -- ]; do echo 0 >"$1/tasks" || exit; shift; done; shift; exec "$@"`

// Group holds one command and all that it starts.
type Group struct {
	dirs    []string
	unified *os.File // the directory among them that is of version 2
	memory  string   // the one that limits memory
}

// setting is the value for one of a group's files.
type setting struct {
	file, value string
	// harmless is the error that leaves the limit in force all the same.
	harmless error
}

// settings returns what puts the controller's share of the limits in force.
func (c controller) settings(limits tier.Limits) []setting {
	memory, quota := strconv.FormatInt(limits.Memory, 10), strconv.Itoa(int(limits.CPUs*period))
	switch {
	case c.resource == tier.Memory && limits.Memory > 0 && c.unified:
		return []setting{{"memory.max", memory, nil}, {"memory.swap.max", "0", fs.ErrNotExist}}
	case c.resource == tier.Memory && limits.Memory > 0:
		return []setting{{"memory.limit_in_bytes", memory, nil}, {"memory.memsw.limit_in_bytes", memory, fs.ErrNotExist}}
	case c.resource == tier.CPUs && limits.CPUs > 0 && c.unified:
		return []setting{{"cpu.max", quota, nil}}
	case c.resource == tier.CPUs && limits.CPUs > 0:
		return []setting{{"cpu.cfs_quota_us", quota, syscall.EINVAL}} // the server itself has less
	case c.resource == tier.Processes && limits.Processes > 0:
		return []setting{{"pids.max", strconv.FormatInt(limits.Processes, 10), nil}}
	}
	return nil
}

func (t *Tree) newName() string { return t.owner + "-" + rand.Text() }

// Confine makes a group with those of the limits that the tree can enforce, and
// changes cmd so that its program is in it from the first instruction.
func (t *Tree) Confine(cmd *exec.Cmd, limits tier.Limits) (*Group, error) {
	g, name := new(Group), t.newName()
	var legacy []string
	for _, c := range t.controllers {
		settings := c.settings(limits)
		if c.dir == "" || len(settings) == 0 {
			continue
		}
		dir := filepath.Join(c.dir, name)
		if err := g.add(c, dir, settings); err != nil {
			return nil, fmt.Errorf("limit %s: %w", c.resource, errors.Join(err, g.Close()))
		}
		if !c.unified {
			legacy = append(legacy, dir)
		}
	}
	if g.unified != nil {
		if cmd.SysProcAttr == nil {
			cmd.SysProcAttr = new(syscall.SysProcAttr)
		}
		cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, int(g.unified.Fd())
	}
	if len(legacy) > 0 {
		cmd.Path, cmd.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", join, "sh"}, legacy, []string{"--", cmd.Path}, cmd.Args[1:])
	}
	return g, nil
}

func (g *Group) add(c controller, dir string, settings []setting) (err error) {
	if !slices.Contains(g.dirs, dir) {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		g.dirs = append(g.dirs, dir)
	}
	for _, s := range settings {
		if err := write(dir, s.file, s.value); err != nil && !errors.Is(err, s.harmless) {
			return err
		}
	}
	if c.resource == tier.Memory {
		g.memory = dir
	}
	if c.unified && g.unified == nil {
		g.unified, err = os.Open(dir)
	}
	return err
}

// OutOfMemory reports whether the kernel has killed a process of the group for
// want of memory.
func (g *Group) OutOfMemory() bool { return outOfMemory(g.memory) }

// OutOfMemory is [Group.OutOfMemory] for the group that this process is in.
func OutOfMemory() bool {
	return slices.ContainsFunc(own(), func(c controller) bool { return c.resource == tier.Memory && outOfMemory(c.dir) })
}

func outOfMemory(dir string) bool {
	if dir == "" {
		return false
	}
	counts := append(read(dir, "memory.events"), read(dir, "memory.oom_control")...)
	at := slices.Index(counts, "oom_kill")
	return at >= 0 && counts[at+1] != "0"
}

// Close removes the group, whose processes must have ended.
func (g *Group) Close() (err error) {
	if g.unified != nil {
		err = g.unified.Close()
	}
	for _, dir := range g.dirs {
		err = errors.Join(err, os.Remove(dir))
	}
	return err
}
