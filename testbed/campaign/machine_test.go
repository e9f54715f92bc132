//go:build campaign && linux

package campaign_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

// scratchVariable names a directory, and tells the inner run from the outer.
const scratchVariable = "MOLTENHUB_CAMPAIGN_SCRATCH"

var binary = flag.String("binary", "", "the absolute path of a moltenhub to use instead of building one")

var product = sync.OnceValues(func() (string, error) {
	if *binary != "" {
		return *binary, nil
	}
	return stage.Build(context.Background(), os.Getenv(scratchVariable))
})

// TestMain runs the tests again in a mount namespace of their own, so that the
// disks they fill are private and go away however they end.
func TestMain(m *testing.M) {
	if os.Getenv(scratchVariable) == "" {
		if err := runInNamespace(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	// Bubblewrap refuses to run with capabilities that it did not ask for.
	if _, _, errno := syscall.AllThreadsSyscall6(unix.SYS_PRCTL, unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0, 0); errno != 0 {
		panic(fmt.Errorf("drop the ambient capabilities (build with CGO_ENABLED=0): %w", errno))
	}
	// Orphans then stay below this process, where the audit finds them.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		panic(err)
	}
	m.Run()
}

func runInNamespace() error {
	scratch, err := os.MkdirTemp("", "moltenhub-campaign-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	inner := exec.Command("/proc/self/exe", os.Args[1:]...)
	inner.Stdout, inner.Stderr, inner.Env = os.Stdout, os.Stderr, append(os.Environ(), scratchVariable+"="+scratch)
	attr := &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		attr.Cloneflags, attr.AmbientCaps = syscall.CLONE_NEWUSER, []uintptr{unix.CAP_SYS_ADMIN}
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	}
	inner.SysProcAttr = attr
	if err := inner.Start(); err != nil {
		return fmt.Errorf("make a mount namespace (allow user namespaces, as the sandbox needs too): %w", err)
	}
	return inner.Wait()
}

// disk is a tmpfs. It takes only as much memory as its files do.
type disk string

// diskSize leaves the 512 MiB that the server wants free for a checkout.
const diskSize = "size=1g"

func mount(t *testing.T, dir string) disk {
	t.Helper()
	if err := errors.Join(os.MkdirAll(dir, 0o700), unix.Mount("campaign", dir, "tmpfs", 0, diskSize+",mode=700")); err != nil {
		t.Fatalf("mount a tmpfs: %v", err)
	}
	t.Cleanup(func() {
		if err := unix.Unmount(dir, unix.MNT_DETACH); err != nil {
			t.Error(err)
		}
	})
	return disk(dir)
}

// fill shrinks the disk to what it holds.
func (d disk) fill() (err error) {
	for range 100 { // it may grow between the two calls
		var stat unix.Statfs_t
		if err := unix.Statfs(string(d), &stat); err != nil {
			return err
		}
		if err = d.resize(fmt.Sprint("nr_blocks=", max(1, stat.Blocks-stat.Bfree))); !errors.Is(err, unix.EINVAL) {
			break
		}
	}
	return err
}

func (d disk) free() error { return d.resize(diskSize) }

func (d disk) resize(size string) error { return unix.Mount("", string(d), "", unix.MS_REMOUNT, size) }

func TestDiskFillsAndClears(t *testing.T) {
	d := mount(t, t.TempDir())
	write := func() error { return os.WriteFile(filepath.Join(string(d), "file"), make([]byte, 1<<16), 0o600) }
	if err := errors.Join(d.fill(), write()); !errors.Is(err, unix.ENOSPC) {
		t.Errorf("writing to a full disk: got %v, want ENOSPC", err)
	}
	if err := errors.Join(d.free(), write()); err != nil {
		t.Error(err)
	}
}

type process struct {
	pid  int
	name string
}

// family returns the living processes, by their parents' IDs.
func family() map[int][]process {
	children := map[int][]process{}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is well formed
	for _, file := range stats {
		data, _ := os.ReadFile(file) // it may have exited
		line := string(data)         // "pid (name) state parent ..."
		from, to := strings.Index(line, " ("), strings.LastIndex(line, ") ")
		if to < 0 {
			continue
		}
		if rest := strings.Fields(line[to+1:]); rest[0] != "Z" {
			pid, _ := strconv.Atoi(line[:from])
			parent, _ := strconv.Atoi(rest[1])
			children[parent] = append(children[parent], process{pid, line[from+2 : to]})
		}
	}
	return children
}

// descendants lists the living processes below this one, without those that
// are excepted and all below them.
func descendants(except []process) (found []process) {
	children := family()
	var visit func(pid int)
	visit = func(pid int) {
		for _, child := range children[pid] {
			if !slices.Contains(except, child) {
				found = append(found, child)
				visit(child.pid)
			}
		}
	}
	visit(os.Getpid())
	return found
}
