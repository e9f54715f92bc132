package admission_test

import (
	"testing"
	"testing/fstest"

	"github.com/moltenhub-app/moltenhub/runner/admission"
)

func TestCapacityFollowsMemory(t *testing.T) {
	for _, c := range []struct {
		total, limit string
		want         int
	}{
		{"", "", 2}, {"1000000", "max", 2}, {"3900000", "max", 4}, {"64000000", "max", 16}, {"64000000", "6442450944", 6},
	} {
		files := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal: " + c.total + " kB\n")}, "sys/fs/cgroup/memory.max": {Data: []byte(c.limit + "\n")}}
		if got := admission.NewMachine(files).Capacity(); got != c.want {
			t.Errorf("%s kB, limited to %s bytes: got %d, want %d", c.total, c.limit, got, c.want)
		}
	}
}
