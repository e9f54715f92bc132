package bench_test

import (
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

// BenchmarkCheckToAction times the end of the last check until the App acts on
// it: concluding its own check when green, fetching the job's log when red.
// The green head is a repair's. A first head with no required checks waits out checks.grace.
func BenchmarkCheckToAction(b *testing.B) {
	r := newRig(b, stage.Options{Script: model.Always(edits("date +%N >> README.md")...)})
	repo, maintainer := r.repo(fakegithub.RepoOptions{Name: "checked"})
	repo.SetCheck("main", fakegithub.Check{Name: "test", Conclusion: "success"})

	// waiting returns the head of a pull request whose task waits for a running check.
	waiting := func(pull *fakegithub.Pull, previous string) string {
		r.must(r.GitHub.WaitFor(b.Context(), func() bool { return pull.Head() != previous }))
		repo.SetCheck(pull.Head(), fakegithub.Check{Name: "test"})
		time.Sleep(time.Second)
		return pull.Head()
	}
	const logs = "GET /repos/*/*/actions/jobs/*/logs"
	var green, red samples
	for round := range *rounds {
		r.commentToPull(repo, maintainer)
		pull := repo.Pulls()[round]
		head := waiting(pull, "")
		red = append(red, r.timed(
			func() { repo.SetCheck(head, fakegithub.Check{Name: "test", Conclusion: "failure", Log: "FAIL"}) },
			func() bool { return r.GitHub.Traffic.Count(logs) > round }))
		head = waiting(pull, head)
		green = append(green, r.timed(
			func() { repo.SetCheck(head, fakegithub.Check{Name: "test", Conclusion: "success"}) },
			func() bool { return repo.BotCheckRun(head).State().Conclusion == "success" }))
	}
	poll := samples{5 * time.Second}
	compare("last check green, after a repair, to the App's conclusion", green, "a 10 s poll, on average (not measured)", poll)
	compare("last check red to the start of the repair", red, "a 10 s poll, on average (not measured)", poll)
}
