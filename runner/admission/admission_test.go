package admission_test

import (
	"errors"
	"os"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/admission"
)

func TestLimitFollowsTheLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := admission.Default()
		config.MinParallel, config.SampleWindow = 2, 2
		g := admission.New(config, 8)
		loads := make(chan *admission.Load)
		defer close(loads)
		go g.Run(t.Context(), func() (admission.Load, error) {
			if load := <-loads; load != nil {
				return *load, nil
			}
			return admission.Load{}, errors.New("unreadable")
		})
		for _, step := range []struct {
			why   string
			load  *admission.Load
			limit int
		}{
			{"the window is not full", &admission.Load{CPU: 100}, 8},
			{"a spike", &admission.Load{CPU: 70}, 8},
			{"the watermark itself", &admission.Load{CPU: 100}, 8},
			{"lasting load", &admission.Load{CPU: 80}, 2},
			{"below the watermark, but not calm", &admission.Load{CPU: 60, Memory: 80}, 2},
			{"calm, with memory that never passed its watermark", &admission.Load{CPU: 60, Memory: 80}, 8},
			{"disk traffic", &admission.Load{Memory: 95, Disk: 9000}, 8},
			{"full memory", &admission.Load{Memory: 95}, 2},
			{"an unknown load", nil, 8},
			{"memory that is not calm yet", &admission.Load{Memory: 40}, 2},
			{"free memory", &admission.Load{Memory: 40}, 8},
		} {
			loads <- step.load
			synctest.Wait()
			if got := g.Limit(); got != step.limit {
				t.Errorf("%s: the limit is %d, want %d", step.why, got, step.limit)
			}
		}
	})
}

func TestMinimumAtTheMaximumTurnsItOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		admission.New(admission.Default(), 1).Run(t.Context(), func() (admission.Load, error) {
			t.Fatal("the load was sampled")
			return admission.Load{}, nil
		})
	})
}

func TestMachineTakesTheFullerOfHostAndContainer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := fstest.MapFS{}
		set := func(files map[string]string) {
			for name, content := range files {
				root[name] = &fstest.MapFile{Data: []byte(content)}
			}
		}
		set(map[string]string{
			"proc/stat": "cpu  100 0 0 100 0 0 0 0 50 0\ncpu0 1 1 1 1 1 1 1 1 1 1\n", "proc/vmstat": "pgpgin 0\npgpgout 0\n",
			"proc/meminfo":          "MemTotal: 1000 kB\nMemFree: 1 kB\nMemAvailable: 600 kB\n",
			"sys/fs/cgroup/cpu.max": "max 100000\n", "sys/fs/cgroup/cpu.stat": "usage_usec 0\n",
			"sys/fs/cgroup/memory.max": "max\n", "sys/fs/cgroup/memory.current": "90\n", "sys/fs/cgroup/memory.stat": "inactive_file 6\nactive_file 4\n",
		})
		machine := admission.NewMachine(root)
		expect := func(want admission.Load, files map[string]string) {
			t.Helper()
			set(files)
			time.Sleep(time.Second)
			if got, err := machine.Sample(); err != nil || got != want {
				t.Errorf("got %+v, %v; want %+v", got, err, want)
			}
		}
		expect(admission.Load{CPU: 25, Memory: 40, Disk: 128}, map[string]string{
			"proc/stat": "cpu  120 0 5 170 5 0 0 0 70 0\n", "proc/vmstat": "pgpgin 100000\npgpgout 25000\n",
		})
		expect(admission.Load{CPU: 90, Memory: 80}, map[string]string{
			"sys/fs/cgroup/cpu.max": "200000 100000\n", "sys/fs/cgroup/cpu.stat": "usage_usec 1800000\n", "sys/fs/cgroup/memory.max": "100\n",
		})
	})
}

func TestThisMachineCanBeSampled(t *testing.T) {
	if load, err := admission.NewMachine(os.DirFS("/")).Sample(); err != nil || load.Memory <= 0 {
		t.Errorf("got %+v, %v", load, err)
	}
	if _, err := admission.NewMachine(fstest.MapFS{}).Sample(); err == nil {
		t.Error("a machine without /proc was sampled")
	}
}
