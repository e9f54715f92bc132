package disk

import (
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func TestSweepTakesOnlyTheScratchOfTheDead(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	open := func() *Disk {
		d := check.Must(Open(dir))(t)
		t.Cleanup(d.Close)
		return d
	}
	own, live, dead := open(), open(), open()
	check.OK(t, dead.alive.Close())

	check.OK(t, own.Sweep(t.Context()))
	check.Equal(t, []bool{Exists(own.scratch), Exists(live.scratch), Exists(dead.scratch)}, []bool{true, true, false})
	check.Equal(t, len(own.Neighbours()), 1)
}
