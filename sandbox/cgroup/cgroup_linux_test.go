package cgroup

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/procfs"

	"github.com/moltenhub-app/moltenhub/sandbox/tier"
)

func TestLocateStaysWithinTheOwnGroup(t *testing.T) {
	t.Parallel()
	unified := func(root string) []*procfs.MountInfo {
		return []*procfs.MountInfo{{FSType: "cgroup2", Root: root, MountPoint: "/cg"}}
	}
	for name, tt := range map[string]struct {
		groups []procfs.Cgroup
		mounts []*procfs.MountInfo
		want   []string // of memory, cpu and pids
	}{
		"none":                {nil, nil, []string{"", "", ""}},
		"version 2":           {[]procfs.Cgroup{{Path: "/a.service"}}, unified("/"), []string{"/cg/a.service", "/cg/a.service", "/cg/a.service"}},
		"a part is mounted":   {[]procfs.Cgroup{{Path: "/pod/a"}}, unified("/pod"), []string{"/cg/a", "/cg/a", "/cg/a"}},
		"another is mounted":  {[]procfs.Cgroup{{Path: "/pod/a"}}, unified("/other"), []string{"", "", ""}},
		"above a namespace":   {[]procfs.Cgroup{{Path: "/"}}, unified("/../.."), []string{"", "", ""}},
		"outside a namespace": {[]procfs.Cgroup{{Path: "/../a"}}, unified("/"), []string{"", "", ""}},
		"both versions": {
			[]procfs.Cgroup{{HierarchyID: 2, Controllers: []string{"cpu", "cpuacct"}, Path: "/a"}, {HierarchyID: 1, Controllers: []string{"memory"}, Path: "/b"}, {Path: "/c"}},
			append(unified("/"), &procfs.MountInfo{FSType: "cgroup", Root: "/", MountPoint: "/cpu", SuperOptions: map[string]string{"cpu": "", "cpuacct": ""}}),
			[]string{"", "/cpu/a", "/cg/c"},
		},
	} {
		var got []string
		for _, c := range locate(tt.groups, tt.mounts) {
			got = append(got, c.dir)
		}
		if diff := cmp.Diff(tt.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestCommandBeginsInItsGroup(t *testing.T) {
	t.Parallel()
	tree := Open()
	cmd := exec.CommandContext(t.Context(), "cat", "/proc/self/cgroup")
	group, err := tree.Confine(cmd, tier.Limits{Memory: 64 << 20, CPUs: 0.5, Processes: 10})
	if err != nil {
		t.Fatal(err)
	}
	tree.Sweep() // which must spare a live server's
	out, err := cmd.Output()
	if got := strings.Count(string(out), "/"+tree.owner+"-"); err != nil || got != len(group.dirs) {
		t.Errorf("got %v and the groups\n%swant %q", err, out, group.dirs)
	}
	var quotas []string
	for _, dir := range group.dirs {
		quotas = slices.Concat(quotas, read(dir, "cpu.max"), read(dir, "cpu.cfs_quota_us"))
	}
	if slices.Contains(quotas, "50000") == slices.Contains(tree.Unenforced(), tier.CPUs) {
		t.Errorf("got the quotas %q, while %q are not enforced", quotas, tree.Unenforced())
	}
	if err := group.Close(); err != nil {
		t.Error(err)
	}
}

func TestSweepRemovesOnlyWhatADeadServerMade(t *testing.T) {
	t.Parallel()
	dir, live := t.TempDir(), ownerName(os.Getpid())
	for _, name := range []string{live, live + "-jail", live + "0-jail", prefix + "99999999-5", prefix + "99999999-5-jail", prefix + "service", "other"} {
		if err := os.Mkdir(filepath.Join(dir, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	(&Tree{controllers: []controller{{dir: dir}, {}}}).Sweep()
	entries, _ := os.ReadDir(dir)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	if diff := cmp.Diff([]string{live, live + "-jail", prefix + "service", "other"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
