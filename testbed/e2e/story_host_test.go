package e2e_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// commandRuns reports whether some process has the word on its command line.
func commandRuns(word string) bool {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline") // the pattern is well formed
	return slices.ContainsFunc(lines, func(path string) bool {
		line, err := os.ReadFile(path)
		return err == nil && bytes.Contains(line, []byte(word))
	})
}

// liveProcess is a process that has not exited. Its start tells it from a
// later one with the same ID.
type liveProcess struct {
	parent      int
	name, start string
}

func readProcess(pid int) (p liveProcess, alive bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	nameEnd := strings.LastIndex(string(stat), ")") + 1
	fields := strings.Fields(string(stat[nameEnd:]))
	if err != nil || len(fields) < 20 || fields[0] == "Z" {
		return liveProcess{}, false
	}
	parent, _ := strconv.Atoi(fields[1])
	return liveProcess{parent, string(stat[:nameEnd]), fields[19]}, true
}

// descendantsOf returns the processes below one, by ID.
func descendantsOf(t *testing.T, root int) map[int]liveProcess {
	t.Helper()
	entries, err := os.ReadDir("/proc")
	check.OK(t, err)
	all := map[int]liveProcess{}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, alive := readProcess(pid); alive {
				all[pid] = p
			}
		}
	}
	below := map[int]liveProcess{}
	for pid, p := range all {
		for above := p.parent; above != 0; above = all[above].parent {
			if above == root {
				below[pid] = p
			}
		}
	}
	return below
}

// awaitGone fails if any of the processes lives on.
func (s *story) awaitGone(processes map[int]liveProcess) {
	s.t.Helper()
	err := stage.Until(s.t.Context(), func() (bool, error) {
		maps.DeleteFunc(processes, func(pid int, was liveProcess) bool {
			now, alive := readProcess(pid)
			return !alive || now.start != was.start
		})
		return len(processes) == 0, nil
	})
	if err != nil {
		s.t.Fatalf("orphans: %v", processes)
	}
}
