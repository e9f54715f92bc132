package cgroup

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/moltenhub-app/moltenhub/sandbox/tier"
)

const prefix = "moltenhub-"

// controller is the kernel's means of limiting one resource.
type controller struct {
	name     string
	resource tier.Resource
	// dir is the server's own group, or empty if none can be made below it.
	dir     string
	unified bool // version 2
}

// Tree is the part of the host's control groups that this process may use.
type Tree struct {
	owner       string // begins the names of this process's groups
	controllers []controller
}

// Open finds out what the host lets this process limit, which may be nothing.
// Call it before any child process is started.
func Open() *Tree {
	t := &Tree{owner: ownerName(os.Getpid()), controllers: own()}
	for i := range t.controllers {
		if c := &t.controllers[i]; c.dir != "" && t.claim(c) != nil {
			c.dir = ""
		}
	}
	return t
}

// own locates this process's groups. A kernel without them lists none.
func own() []controller {
	self, err := procfs.Self()
	if err != nil {
		return locate(nil, nil)
	}
	groups, _ := self.Cgroups()
	mounts, _ := self.MountInfo()
	return locate(groups, mounts)
}

// locate returns the controllers, each with the directory of the process's group.
func locate(groups []procfs.Cgroup, mounts []*procfs.MountInfo) []controller {
	controllers := []controller{{name: "memory", resource: tier.Memory}, {name: "cpu", resource: tier.CPUs}, {name: "pids", resource: tier.Processes}}
	for i := range controllers {
		c := &controllers[i]
		at := slices.IndexFunc(groups, func(g procfs.Cgroup) bool { return slices.Contains(g.Controllers, c.name) })
		if c.unified = at < 0; c.unified {
			at = slices.IndexFunc(groups, func(g procfs.Cgroup) bool { return g.HierarchyID == 0 })
		}
		if at < 0 {
			continue
		}
		for _, mount := range mounts {
			_, holds := mount.SuperOptions[c.name]
			serves := c.unified && mount.FSType == "cgroup2" || !c.unified && mount.FSType == "cgroup" && holds
			// Paths that lead out of a cgroup namespace begin with "/..", so they are not cleaned.
			below, inside := strings.CutPrefix(groups[at].Path+"/", strings.TrimSuffix(mount.Root, "/")+"/")
			if serves && inside && !strings.HasPrefix(below, "../") {
				c.dir = filepath.Join(mount.MountPoint, below)
			}
		}
	}
	return controllers
}

// claim makes sure that groups with the controller can be made below its directory.
func (t *Tree) claim(c *controller) error {
	if c.unified {
		if filepath.Base(c.dir) == t.owner { // this process has stepped down before
			c.dir = filepath.Dir(c.dir)
		}
		if err := t.delegate(c); err != nil {
			return err
		}
	}
	trial := filepath.Join(c.dir, t.newName())
	if err := os.Mkdir(trial, 0o755); err != nil {
		return err
	}
	return os.Remove(trial)
}

// delegate hands a version 2 controller down to the groups below the server's.
// Other processes are never moved, so it fails in a group that is shared.
func (t *Tree) delegate(c *controller) error {
	if !slices.Contains(read(c.dir, "cgroup.controllers"), c.name) {
		return fmt.Errorf("the %s controller is not delegated", c.name)
	}
	if pid := strconv.Itoa(os.Getpid()); slices.Equal(read(c.dir, "cgroup.procs"), []string{pid}) {
		own := filepath.Join(c.dir, t.owner)
		if err := os.Mkdir(own, 0o755); err != nil {
			return err
		}
		if err := write(own, "cgroup.procs", pid); err != nil {
			return err
		}
	}
	// Only the root, which has no type, may both hold processes and hand down. Elsewhere
	// the kernel would accept cpu and pids, and then admit no process below.
	if len(read(c.dir, "cgroup.procs")) > 0 && len(read(c.dir, "cgroup.type")) > 0 {
		return fmt.Errorf("%s holds other processes", c.dir)
	}
	return write(c.dir, "cgroup.subtree_control", "+"+c.name)
}

// Unenforced lists the resources that this tree cannot limit.
func (t *Tree) Unenforced() (resources []tier.Resource) {
	for _, c := range t.controllers {
		if c.dir == "" {
			resources = append(resources, c.resource)
		}
	}
	return resources
}

// Sweep removes the groups of servers that are gone.
func (t *Tree) Sweep() {
	for _, c := range t.controllers {
		entries, _ := os.ReadDir(c.dir) // none without a directory
		for _, entry := range entries {
			var pid, started int
			if _, err := fmt.Sscanf(entry.Name(), prefix+"%d-%d", &pid, &started); err == nil && !strings.HasPrefix(entry.Name()+"-", ownerName(pid)+"-") {
				_ = os.Remove(filepath.Join(c.dir, entry.Name())) // refused while a process is in it
			}
		}
	}
}

// ownerName identifies a process. The time of its start tells it from a later
// one with the same ID, and is zero if there is no such process.
func ownerName(pid int) string {
	var stat procfs.ProcStat
	if process, err := procfs.NewProc(pid); err == nil {
		stat, _ = process.Stat()
	}
	return fmt.Sprintf("%s%d-%d", prefix, pid, stat.Starttime)
}

// read returns the words of a group's file, or none if it has no such file.
func read(dir, file string) []string {
	text, _ := os.ReadFile(filepath.Join(dir, file))
	return strings.Fields(string(text))
}

func write(dir, file, value string) error {
	f, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteString(value)
	return err
}
