package fakegithub_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

func (w *world) conclusion(ref, name string) string {
	w.Helper()
	w.wait(func() bool { return w.repo.CheckRun(ref, name).State().Conclusion != "" })
	return w.repo.CheckRun(ref, name).State().Conclusion
}

func TestCIRunsTheCommand(t *testing.T) {
	w := start(t, fakegithub.Options{})
	w.repo.SetCI(
		fakegithub.Job{Name: "test", Run: `grep -qx 1 n.txt || { echo "::error file=n.txt,line=1::1 is gone"; exit 3; }`},
		fakegithub.Job{Name: "flaky", Run: `test "$GITHUB_RUN_ATTEMPT" -gt 1`, PullsOnly: true},
	)
	check.Same(w, "base", w.conclusion("trunk", "test"), "success")
	check.Same(w, "runs on the base", len(w.repo.CheckRuns("trunk")), 1)

	release := w.repo.HoldJobs("flaky")
	head := w.pull(fakegithub.PullOptions{}).Head()
	check.Same(w, "head", w.conclusion(head, "test"), "failure")
	check.Same(w, "held job", w.repo.CheckRun(head, "flaky").State().Status, "queued")
	w.want(200, fmt.Sprintf("GET check-runs/%d/annotations", w.repo.CheckRun(head, "test").ID), "", `"path":"n.txt"`, "1 is gone")

	run := decode[github.WorkflowRuns](w.want(200, "GET actions/runs?head_sha="+head, "", `"total_count":1`, `"in_progress"`)).WorkflowRuns[0]
	jobs := decode[github.Jobs](w.want(200, fmt.Sprintf("GET actions/runs/%d/jobs", *run.ID), "")).Jobs
	test, flaky := fmt.Sprint(" actions/jobs/", *jobs[0].ID), fmt.Sprint(" actions/jobs/", *jobs[1].ID)
	w.want(403, "POST"+test+"/rerun", "", "already running")
	w.want(404, "GET"+flaky+"/logs", "")

	link := "GET " + w.want(302, "GET"+test+"/logs", "").header.Get("Location")
	w.want(401, link, "")
	log := w.as("").want(200, link, "", "##[error]1 is gone", "##[error]Process completed with exit code 3.").body
	check.Same(w, "lines with a time", len(regexp.MustCompile(`(?m)^\x{FEFF}?\d{4}-\S+Z `).FindAllString(log, -1)), strings.Count(log, "\n"))
	w.gh.AdvanceClock(2 * time.Minute)
	w.as("").want(403, link, "")

	release()
	check.Same(w, "first attempt", w.conclusion(head, "flaky"), "failure")
	w.want(201, "POST"+flaky+"/rerun", "")
	check.Same(w, "second attempt", w.conclusion(head, "flaky"), "success")
	w.want(403, "POST"+flaky+"/rerun", "", "current attempt")
	w.want(200, "GET commits/"+head+"/check-runs", "", `"total_count":2`)
	w.want(201, fmt.Sprintf("POST actions/runs/%d/rerun-failed-jobs", *run.ID), "")
	w.want(200, "GET commits/"+head+"/check-runs?filter=all", "", `"total_count":4`)
	// The App's own suite is there too, and stays queued.
	w.want(200, "GET commits/"+head+"/check-suites", "", `"total_count":2`, `"status":"queued"`)
}

func TestCIWaitsForApprovalAndSkipsConflicts(t *testing.T) {
	w := start(t, fakegithub.Options{})
	w.repo.SetCI(fakegithub.Job{Name: "test", Run: "true", PullsOnly: true})
	w.repo.RequireApproval()
	pull := w.pull(fakegithub.PullOptions{Fork: true})
	w.want(200, "GET actions/runs?head_sha="+pull.Head(), "", `"conclusion":"action_required"`)
	check.Same(w, "runs before approval", len(w.repo.CheckRuns(pull.Head())), 0)
	w.repo.ApproveRuns()
	check.Same(w, "after approval", w.conclusion(pull.Head(), "test"), "success")
	check.Same(w, "events", w.events("check_run", "check_suite"), []string{"check_run.created", "check_run.completed", "check_suite.completed"})

	w.repo.Push(w.maintainer, "trunk", fakegithub.Commit{Delete: []string{"n.txt"}})
	head := pull.Push(pull.Author, fakegithub.Commit{Files: fakegithub.Files{"b": "b"}})
	check.Same(w, "conflicts", pull.Conflicts(), true)
	w.want(200, "GET actions/runs?head_sha="+head, "", `"total_count":0`)
}

func TestStatusesAndRequiredChecks(t *testing.T) {
	w := start(t, fakegithub.Options{})
	w.want(200, "GET commits/trunk/status", "", `"state":"pending","sha"`, `"total_count":0`)
	w.repo.SetStatus("trunk", fakegithub.Status{Context: "deploy", State: "error"})
	w.want(200, "GET commits/trunk/status", "", `"state":"failure","sha"`)
	w.repo.SetStatus("trunk", fakegithub.Status{Context: "deploy", State: "success"})
	w.want(200, "GET commits/trunk/status", "", `"state":"success","sha"`, `"total_count":1`)
	w.want(422, "GET commits/absent/check-runs", "", "No commit found")

	ci := w.gh.OtherBot("other-ci")
	w.repo.Protect("trunk", fakegithub.Protection{Checks: []string{"test"}})
	w.want(200, "GET branches/trunk", "", `"contexts":["test"]`)
	check.Same(w, "rules", w.want(200, "GET rules/branches/trunk", "").body, "[]")
	w.repo.Protect("trunk", fakegithub.Protection{Ruleset: true, Checks: []string{"test"}, CheckApp: ci})
	w.want(200, "GET branches/trunk", "", `"contexts":[]`, `"protected":true`)
	w.want(200, "GET rules/branches/trunk", "", fmt.Sprint(`"context":"test","integration_id":`, ci.AppID))

	running := w.repo.SetCheck("trunk", fakegithub.Check{Name: "test", App: ci})
	check.Same(w, "completed run", w.repo.SetCheck("trunk", fakegithub.Check{Name: "test", App: ci, Conclusion: "cancelled"}).ID, running.ID)
	w.want(403, fmt.Sprint("PATCH check-runs/", running.ID), `{"status":"completed","conclusion":"success"}`)
}

func TestTheAppsCheckRun(t *testing.T) {
	w := start(t, fakegithub.Options{})
	create := func(rest string) string {
		return `{"name":"moltenhub","head_sha":"` + w.repo.Head("trunk") + `"` + rest + `}`
	}
	const button = `{"label":"Retry","description":"Try again","identifier":"retry"}`
	w.want(201, "POST check-runs", create(`,"status":"in_progress"`))
	run := w.repo.BotCheckRun("trunk")
	w.want(200, fmt.Sprint("PATCH check-runs/", run.ID),
		`{"status":"completed","conclusion":"failure","output":{"title":"Failed","summary":"Why"},"actions":[`+button+`]}`)
	check.Same(w, "title", run.State().Title, "Failed")
	run.Click(w.maintainer, "retry")
	run.Rerun(w.maintainer)
	check.Same(w, "events", w.events("check_run"), []string{"check_run.created", "check_run.completed", "check_run.requested_action", "check_run.rerequested"})
	check.Same(w, "problems", w.gh.Problems(), nil)

	w.expected = []string{"check-runs: request is invalid", "no such button"}
	for _, rest := range []string{
		`,"status":"completed"`,
		`,"conclusion":"stale"`,
		`,"actions":[` + strings.Repeat(button+",", 3) + button + `]`,
		`,"actions":[` + strings.Replace(button, "Retry", strings.Repeat("x", 21), 1) + `]`,
		`,"output":{"title":"t"}`,
		`,"output":{"title":"t","summary":"` + strings.Repeat("é", 40000) + `"}`,
	} {
		w.want(422, "POST check-runs", create(rest))
	}
	w.want(422, "POST check-runs", `{"name":"n","head_sha":"trunk"}`, "No commit found")
	run.Click(w.maintainer, "stop")
	check.Contains(w, strings.Join(w.gh.Problems(), "\n"), "no such button")
}

func TestCloseEndsRunningJobs(t *testing.T) {
	w := start(t, fakegithub.Options{})
	w.repo.SetCI(fakegithub.Job{Name: "slow", Run: "sleep 3600"})
	w.gh.Close()
	check.Same(w, "status", w.repo.CheckRun("trunk", "slow").State().Status, "in_progress")
}
