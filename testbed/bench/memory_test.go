package bench_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

// BenchmarkIdleMemory compares a server that has taken a few deliveries with
// Probot, and then lets the server do a task, which Probot cannot.
func BenchmarkIdleMemory(b *testing.B) {
	const few, idle = 40, 3 * time.Second
	r := newRig(b, stage.Options{Script: model.Always(edits("echo more >> README.md")...)})
	repo, maintainer := r.repo(fakegithub.RepoOptions{Name: "quiet"})
	mix := r.mix(repo, "unwatched")

	var ours, theirs, oursOwn, theirsOwn, worked []float64
	for range *rounds {
		r.Kill()
		r.must(r.Start(b.Context()))
		probot, stop := r.startProbot()
		time.Sleep(idle) // or the server would hand back what the deliveries use along with what starting did
		r.send(r.receiver(), mix, few)
		r.send(probot, mix, few)
		time.Sleep(idle)
		all, own := r.resident(r.PID())
		ours, oursOwn = append(ours, all), append(oursOwn, own)
		all, own = r.resident(probot.pid)
		theirs, theirsOwn = append(theirs, all), append(theirsOwn, own)
		stop()

		r.commentToPull(repo, maintainer)
		time.Sleep(rest)
		all, _ = r.resident(r.PID())
		worked = append(worked, all)
	}
	beside := func(what string, ours, theirs []float64) {
		show(what, spread("%.1f", ours))
		show("  Probot", fmt.Sprintf("%s, so %.0f%% of it", spread("%.1f", theirs), 100*middle(ours)/middle(theirs)))
	}
	beside("idle memory, resident, in MB", ours, theirs)
	beside("the same without the pages of program files", oursOwn, theirsOwn)
	beside("resident, five seconds after a task", worked, theirs)
}

// resident returns the megabytes in RAM of a process and its descendants, and
// how many of them no file backs.
func (r *rig) resident(pid int) (all, anonymous float64) {
	processes, err := procfs.AllProcs()
	r.must(err)
	for _, process := range processes {
		stat, statErr := process.Stat()
		memory, err := process.NewStatus()
		switch {
		case statErr != nil || err != nil: // it has just ended
		case process.PID == pid:
			all, anonymous = all+float64(memory.VmRSS)/1e6, anonymous+float64(memory.RssAnon)/1e6
		case stat.PPID == pid:
			more, moreAnonymous := r.resident(process.PID)
			all, anonymous = all+more, anonymous+moreAnonymous
		}
	}
	return all, anonymous
}
