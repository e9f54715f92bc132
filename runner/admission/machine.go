package admission

import (
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Machine samples Linux's counters. In a container with limits of its own
// (cgroup v2), the fuller of the container and the host counts.
type Machine struct {
	root fs.FS
	last counters
}

// counters only grow.
type counters struct {
	at          time.Time
	total, idle float64 // ticks of all CPUs
	container   float64 // microseconds of CPU
	paged       float64 // KiB read and written
}

// NewMachine returns a sampler of the files below root, which stands for "/".
func NewMachine(root fs.FS) *Machine {
	m := &Machine{root: root}
	m.last, _ = m.count() // Sample reports the error
	return m
}

// Sample returns the load since the last sample.
func (m *Machine) Sample() (Load, error) {
	now, err := m.count()
	if err != nil {
		return Load{}, err
	}
	then := m.last
	m.last = now
	seconds := now.at.Sub(then.at).Seconds()
	ticks, total := now.total-then.total, m.number("proc/meminfo", "MemTotal:")
	load := Load{
		CPU:    percent(ticks-(now.idle-then.idle), ticks),
		Memory: percent(total-m.number("proc/meminfo", "MemAvailable:"), total),
		Disk:   (now.paged - then.paged) * 1024 / 1e6 / seconds,
	}
	if quota := m.numbers("sys/fs/cgroup/cpu.max", ""); len(quota) == 2 {
		load.CPU = max(load.CPU, percent(now.container-then.container, seconds*1e6*quota[0]/quota[1]))
	}
	// The kernel takes the page cache back when it needs to.
	cached := m.number("sys/fs/cgroup/memory.stat", "inactive_file") + m.number("sys/fs/cgroup/memory.stat", "active_file")
	load.Memory = max(load.Memory, percent(m.number("sys/fs/cgroup/memory.current", "")-cached, m.number("sys/fs/cgroup/memory.max", "")))
	return load, nil
}

func (m *Machine) count() (counters, error) {
	ticks := m.numbers("proc/stat", "cpu")
	if len(ticks) < 8 {
		return counters{}, errors.New("/proc/stat has no CPU times")
	}
	c := counters{
		at: time.Now(), idle: ticks[3] + ticks[4], container: m.number("sys/fs/cgroup/cpu.stat", "usage_usec"),
		paged: m.number("proc/vmstat", "pgpgin") + m.number("proc/vmstat", "pgpgout"),
	}
	for _, spent := range ticks[:8] { // the rest repeat parts of these
		c.total += spent
	}
	return c, nil
}

// numbers returns those that follow a label in a file, or that begin the file
// if the label is empty. A limit of "max" is no number.
func (m *Machine) numbers(file, label string) (found []float64) {
	content, _ := fs.ReadFile(m.root, file) // what is missing sets no limit
	words := strings.Fields(string(content))
	at := slices.Index(words, label)
	if at < 0 && label != "" {
		return nil
	}
	for _, word := range words[at+1:] {
		n, err := strconv.ParseFloat(word, 64)
		if err != nil {
			break
		}
		found = append(found, n)
	}
	return found
}

func (m *Machine) number(file, label string) float64 { return append(m.numbers(file, label), 0)[0] }

func percent(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return min(100, 100*part/whole)
}
