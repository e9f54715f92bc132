package bench_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/moltenhub-app/moltenhub/handlers/inbox"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

// BenchmarkDeliveries counts the signed webhooks answered in a second, beside
// Probot with an empty handler.
func BenchmarkDeliveries(b *testing.B) {
	const count = 10_000
	r := newRig(b, stage.Options{Script: model.Always(edits("echo more >> README.md")...)})
	repo, maintainer := r.repo(fakegithub.RepoOptions{Name: "busy"})
	mix := r.mix(repo, r.waitForCI(repo, maintainer).Head())
	probot, stop := r.startProbot()
	defer stop()
	r.send(probot, mix, count/2) // Node compiles what runs often
	r.handled(r.send(r.receiver(), mix, count/2))

	var ours, theirs []float64
	var stored []string
	oursCPU, theirsCPU := r.cpuTime(r.PID()), r.cpuTime(probot.pid)
	for range *rounds {
		start := time.Now()
		r.send(probot, mix, count)
		theirs = append(theirs, count/time.Since(start).Seconds())

		start = time.Now()
		guids := r.send(r.receiver(), mix, count)
		ours = append(ours, count/time.Since(start).Seconds())
		r.handled(guids)
		stored = append(stored, guids...)
	}
	show("deliveries a second", spread("%.0f", ours))
	show("  Probot with an empty handler", fmt.Sprintf("%s, so %.2fx", spread("%.0f", theirs), middle(ours)/middle(theirs)))
	sent := count * *rounds
	each := func(pid int, before time.Duration) time.Duration {
		return (r.cpuTime(pid) - before) / time.Duration(sent)
	}
	show("  CPU time for each, with the work that follows", fmt.Sprintf("%v; Probot %v", each(r.PID(), oursCPU), each(probot.pid, theirsCPU)))

	r.Kill()
	r.must(r.Start(b.Context()))
	r.handled(stored)
	show("  found again after kill -9", fmt.Sprintf("%d of %d", len(stored), sent))
}

// waitForCI has a task open a pull request, and returns when it waits for a running check.
func (r *rig) waitForCI(repo *fakegithub.Repo, maintainer *fakegithub.User) *fakegithub.Pull {
	r.commentToPull(repo, maintainer)
	pulls := repo.Pulls()
	pull := pulls[len(pulls)-1]
	repo.SetCheck(pull.Head(), fakegithub.Check{Name: "test"})
	r.must(stage.Until(r.b.Context(), func() (bool, error) { return r.newest().Note == "The checks have not finished.", nil }))
	return pull
}

// mix returns comments and check runs in equal parts. One in twenty has to be
// stored: a command, whose sender's rights the server then asks GitHub for, or
// a check on the watched commit, whose task then reads its checks.
func (r *rig) mix(repo *fakegithub.Repo, watched string) (mix []delivery) {
	examples, reader := r.examples(repo), repo.Collaborator("reader", fakegithub.Read)
	for n := range 100 {
		text, head, matters := "Thanks, this looks right to me.", fmt.Sprintf("%040x", n), n%20 == 0
		if matters {
			text = "/agent fix this"
		}
		comment := examples.delivery("issue_comment", "created", fields{"comment.body": text, "issue.number": n + 1, "sender.login": reader.Login})
		comment.matters = matters
		if matters = n%20 == 10; matters {
			head = watched
		}
		check := examples.delivery("check_run", []string{"completed", "created"}[n%2], fields{"check_run.head_sha": head})
		check.matters = matters
		mix = append(mix, comment, check)
	}
	return mix
}

// handled waits until the server has dealt with the deliveries.
func (r *rig) handled(guids []string) {
	for _, guid := range guids {
		var d inbox.Delivery
		r.must(stage.Until(r.b.Context(), func() (bool, error) {
			err := r.Get(r.b.Context(), "/api/deliveries/"+guid, &d)
			return d.State != inbox.Pending, err
		}))
		if d.State != inbox.Done && !strings.HasSuffix(d.Reason, "has no write access") {
			r.b.Fatalf("a delivery was not dealt with: %+v", d)
		}
	}
}

func (r *rig) cpuTime(pid int) time.Duration {
	process, err := procfs.NewProc(pid)
	r.must(err)
	stat, err := process.Stat()
	r.must(err)
	return time.Duration(stat.CPUTime() * float64(time.Second))
}

func middle[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// spread is a median with its range, for figures that are not times.
func spread(format string, values []float64) string {
	return fmt.Sprintf(format+" ("+format+"-"+format+")", middle(values), slices.Min(values), slices.Max(values))
}
