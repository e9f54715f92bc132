package admission

import "math"

// Capacity returns how many tasks suit the machine: one for each GiB of memory,
// from 2 to 16. A task mostly waits for the model, so cores say little, and
// the Governor answers for the ones that do not.
func (m *Machine) Capacity() int {
	const gib = 1 << 30
	bytes := m.number("proc/meminfo", "MemTotal:") * 1024
	if limit := m.number("sys/fs/cgroup/memory.max", ""); limit > 0 {
		bytes = min(bytes, limit)
	}
	return min(max(int(math.Round(bytes/gib)), 2), 16)
}
