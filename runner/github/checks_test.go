package github

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/traffic"
)

// verdict judges a commit with no grace period.
func (w *world) verdict(t *testing.T, sha string) checks.Verdict {
	t.Helper()
	return checks.Judge(check.Must(w.repo.Checks(t.Context(), sha))(t), checks.Policy{OwnApp: w.AppID}, time.Now(), time.Now())
}

func (w *world) awaitRuns(t *testing.T, sha string, count int) {
	t.Helper()
	check.OK(t, w.WaitFor(t.Context(), func() bool {
		runs := w.widgets.CheckRuns(sha)
		return len(runs) == count && !slices.ContainsFunc(runs, func(run *fakegithub.CheckRun) bool { return run.State().Conclusion == "" })
	}))
}

func TestFromApprovalThroughRedToGreen(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{})
	const flaky = `[ $GITHUB_RUN_ATTEMPT = 2 ] || { printf '\033[31m--- FAIL: TestSum\033[0m\n::error file=sum.go,line=3::got 3\n'; exit 1; }`
	w.widgets.SetCI(fakegithub.Job{Name: "a", Run: flaky, PullsOnly: true}, fakegithub.Job{Name: "b", Run: flaky, PullsOnly: true})
	w.widgets.RequireApproval()
	head := w.openPull().Head()
	check.Same(t, "outcome", w.verdict(t, head).Outcome, checks.AwaitingApproval)

	w.widgets.ApproveRuns()
	w.awaitRuns(t, head, 2)
	red := w.verdict(t, head)
	if red.Outcome != checks.Red || len(red.Failed) != 2 {
		t.Fatalf("got %+v, want two failures", red)
	}
	evidence := check.Must(w.repo.Evidence(t.Context(), red.Failed[0]))(t)
	if !strings.Contains("\n"+evidence.Log, "\n--- FAIL: TestSum\n") || !slices.Contains(evidence.Annotations, checks.Annotation{Path: "sum.go", Line: 3, Message: "got 3"}) {
		t.Errorf("got %+v, want the clean log and the annotation", evidence)
	}

	release := w.widgets.HoldJobs()
	w.Traffic.On("POST /repos/*/*/actions/**").ApplyThenDrop(1)
	for _, failed := range red.Failed {
		check.Same(t, "re-ran "+failed.Name, check.Must(w.repo.Rerun(t.Context(), failed))(t), true)
	}
	check.Same(t, "outcome", w.verdict(t, head).Outcome, checks.Running)
	release()
	w.awaitRuns(t, head, 4)
	check.Same(t, "verdict", w.verdict(t, head), checks.Verdict{Outcome: checks.Green, Passed: 2})
}

func TestChecksOfEveryKind(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{})
	head := w.widgets.Head("trunk")
	lost := []fakegithub.Annotation{{Path: ".github", Line: 1, Level: "failure", Message: "The hosted runner lost communication with the server."}}
	w.widgets.SetCheck(head, fakegithub.Check{Name: "test", Workflow: "Linux", Conclusion: "failure", Annotations: lost})
	w.widgets.SetCheck(head, fakegithub.Check{Name: "test", Workflow: "Windows", Conclusion: "skipped"})
	w.widgets.SetCheck(head, fakegithub.Check{Name: "scan", App: w.OtherBot("scanner"), Conclusion: "timed_out", Title: "Slow", Summary: "Too slow"})
	w.widgets.SetStatus(head, fakegithub.Status{Context: "ci/build", State: "error", Description: "Broken"})

	type outcome struct {
		Name, Summary            string
		Infrastructure, CanRerun bool
	}
	v := w.verdict(t, head)
	check.Same(t, "passed", v.Passed, 1)
	before := len(w.Traffic.Requests("* /**"))
	w.verdict(t, head)
	check.Same(t, "statuses of a second read", each(w.Traffic.Requests("* /**")[before:], func(r traffic.Request) int { return r.Status }),
		slices.Repeat([]int{http.StatusNotModified}, 3)) // the failed job is not examined again

	check.Same(t, "failures", each(v.Failed, func(c checks.Check) outcome {
		return outcome{c.Name, check.Must(w.repo.Evidence(t.Context(), c))(t).Summary, c.Infrastructure(), check.Must(w.repo.Rerun(t.Context(), c))(t)}
	}), []outcome{{"ci/build", "Broken", false, false}, {"scan", "Slow\nToo slow", false, false}, {"test", "", true, true}})
}

func TestChecksWithLessAccessToActions(t *testing.T) {
	t.Parallel()
	for access, log := range map[string]string{"read": "FAIL\n", "none": ""} {
		w := newWorld(t, fakegithub.Options{Permissions: map[string]string{"actions": access}})
		head := w.widgets.Head("trunk")
		w.widgets.SetCheck(head, fakegithub.Check{Name: "test", Conclusion: "failure", Log: "FAIL\n"})
		failed := w.verdict(t, head).Failed[0]
		check.Same(t, "log with "+access, check.Must(w.repo.Evidence(t.Context(), failed))(t).Log, log)
		check.Same(t, "re-ran with "+access, check.Must(w.repo.Rerun(t.Context(), failed))(t), false)
	}
}

func TestSetCheck(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{})
	head := w.widgets.Head("trunk")
	working := CheckRun{Name: "moltenhub", Head: head, ExternalID: "task", Status: "in_progress", Title: "Working", Summary: "Soon"}

	w.Traffic.On("POST /repos/*/*/check-runs").ApplyThenDrop(1)
	id := check.Must(w.repo.SetCheck(t.Context(), 0, working))(t)
	failed := working
	failed.Status, failed.Conclusion, failed.Summary = completed, "failure", strings.Repeat("é", maxOutput)
	failed.Buttons = []Button{{ID: "retry", Label: "Retry", Description: strings.Repeat("long ", 20)}}
	check.Same(t, "ID", check.Must(w.repo.SetCheck(t.Context(), 0, failed))(t), id)
	check.Same(t, "runs", len(w.widgets.CheckRuns(head)), 1)
	if state := w.widgets.BotCheckRun(head).State(); state.Conclusion != "failure" || len(state.Buttons) != 1 {
		t.Errorf("got %q with buttons %v, want a failure with one", state.Conclusion, state.Buttons)
	}

	check.Same(t, "ID after a retry", check.Must(w.repo.SetCheck(t.Context(), id, working))(t), w.widgets.BotCheckRun(head).ID)
	if state := w.widgets.BotCheckRun(head).State(); state.Status != "in_progress" || len(state.Buttons) != 0 {
		t.Errorf("got %q with buttons %v, want in_progress with none", state.Status, state.Buttons)
	}
}
