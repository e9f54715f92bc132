package resident

import (
	"fmt"
	"slices"
	"testing"
)

func TestOnlyTheProgramsOwnBytesAreDropped(t *testing.T) {
	var smaps string
	for n, m := range []struct {
		mode, file         string
		anonymous, swapped int
	}{
		{"r-xp", "/opt/the app", 0, 0}, {"r--p", "/opt/the app", 4, 0}, {"r--p", "/opt/the app", 0, 4},
		{"rw-p", "/opt/the app", 0, 0}, {"r--p", "/var/opt/the app", 0, 0}, {"r--p", "", 0, 0},
	} {
		smaps += fmt.Sprintf("%x-%x %s 00000000 fe:00 7   %s\nAnonymous: %d kB\nSwap: %d kB\nVmFlags: rd mr\n",
			(n+1)<<12, (n+2)<<12, m.mode, m.file, m.anonymous, m.swapped)
	}
	if got := untouched(smaps, "/opt/the app"); !slices.Equal(got, []region{{0x1000, 0x2000}}) {
		t.Errorf("got %x, want only the code", got)
	}
	if err := unmapProgram(); err != nil {
		t.Error(err)
	}
}
