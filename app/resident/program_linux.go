package resident

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// region is a range of addresses.
type region struct{ start, end uintptr }

func unmapProgram() error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	smaps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		return err
	}
	for _, r := range untouched(string(smaps), program) {
		if _, _, errno := unix.Syscall(unix.SYS_MADVISE, r.start, r.end-r.start, unix.MADV_DONTNEED); errno != 0 {
			return errno
		}
	}
	return nil
}

// untouched returns the read-only regions that hold nothing but a file's own
// bytes. One that a loader has relocated, or a debugger changed, would lose that.
func untouched(smaps, file string) (regions []region) {
	var (
		current region
		pure    bool
	)
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &current.start, &current.end)
			pure = err == nil && !strings.Contains(fields[1], "w") && strings.HasSuffix(line, " "+file+"\n")
		case fields[0] == "Anonymous:", fields[0] == "Swap:":
			pure = pure && fields[1] == "0"
		case fields[0] == "VmFlags:" && pure: // a region's last line
			regions = append(regions, current)
		}
	}
	return regions
}
