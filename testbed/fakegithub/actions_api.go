package fakegithub

import (
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/step"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

// logsPath stands in for the storage service that holds job logs.
const logsPath = "/_logs/"

type logLink struct {
	text    string
	expires time.Time // on the skewed clock
}

func (c *call) workflowRun() *suite {
	return find(c.repo.suites, func(su *suite) bool { return su.runID != 0 && su.runID == c.id("run_id") })
}

func (c *call) job() *CheckRun {
	return find(c.repo.checks, func(run *CheckRun) bool { return run.jobID != 0 && run.jobID == c.id("job_id") })
}

func listWorkflowRuns(c *call) reply {
	runs := where(c.repo.suites, func(su *suite) bool {
		progress := su.progress()
		return su.runID != 0 && c.wants("head_sha", su.sha) && c.wants("check_suite_id", fmt.Sprint(su.id)) &&
			c.wants("event", su.event) && c.wants("branch", string(su.branch())) &&
			(c.wants("status", progress.Status) || c.wants("status", string(progress.Conclusion)))
	})
	slices.Reverse(runs)
	return ok(wire.WorkflowRunList{TotalCount: len(runs), WorkflowRuns: each(page(c, runs), (*suite).workflowRunJSON)})
}

func getWorkflowRun(c *call) reply {
	if su := c.workflowRun(); su != nil {
		return ok(su.workflowRunJSON())
	}
	return notFound()
}

func listJobs(c *call) reply {
	su := c.workflowRun()
	if su == nil {
		return notFound()
	}
	jobs := c.filterRuns(su.runs())
	return ok(wire.JobList{TotalCount: len(jobs), Jobs: each(page(c, jobs), (*CheckRun).jobJSON)})
}

func getJob(c *call) reply {
	if run := c.job(); run != nil {
		return ok(run.jobJSON())
	}
	return notFound()
}

func rerunJob(c *call) reply {
	run := c.job()
	switch {
	case run == nil:
		return notFound()
	case !slices.Contains(latest(run.suite.runs()), run):
		return refuse(http.StatusForbidden, "Only jobs from the current attempt can be re-run")
	}
	return rerun(run.suite, []*CheckRun{run})
}

func rerunFailedJobs(c *call) reply {
	su := c.workflowRun()
	if su == nil {
		return notFound()
	}
	return rerun(su, where(latest(su.runs()), func(run *CheckRun) bool { return !run.passed() }))
}

func rerun(su *suite, runs []*CheckRun) reply {
	switch {
	case su.progress().Status != completed:
		return refuse(http.StatusForbidden, "This workflow is already running")
	case len(runs) == 0:
		return refuse(http.StatusForbidden, "This workflow run cannot be retried")
	}
	su.rerun(runs...)
	return created(struct{}{})
}

func redirectToLog(c *call) reply {
	run := c.job()
	if run == nil || run.ended == nil {
		return notFound()
	}
	key := rand.Text()
	c.s.logLinks[key] = logLink{text: step.Log(run.state.Log, *run.ended), expires: time.Now().Add(c.s.skew + time.Minute)}
	c.header.Set("Location", c.s.WebURL+logsPath+key)
	return reply{status: http.StatusFound}
}

func (s *Server) serveLog(w http.ResponseWriter, r *http.Request, key string) {
	unlock := s.read()
	link, at := s.logLinks[key], time.Now().Add(s.skew)
	unlock()
	switch {
	case r.Header.Get("Authorization") != "":
		http.Error(w, "InvalidAuthenticationInfo", http.StatusUnauthorized)
	case at.After(link.expires):
		http.Error(w, "AuthenticationFailed", http.StatusForbidden)
	default:
		http.ServeContent(w, r, "job.txt", time.Time{}, strings.NewReader(link.text))
	}
}

func (su *suite) runURL() string { return su.repo.api(fmt.Sprint("/actions/runs/", su.runID)) }

func (su *suite) workflowRunJSON() wire.WorkflowRun {
	r, self, commit := su.repo, su.runURL(), su.repo.headCommitJSON(su.sha)
	workflowID := int64(crc32.ChecksumIEEE([]byte(su.workflow)))
	return wire.WorkflowRun{
		Node: node("WFR", su.runID), Times: su.times, Progress: su.progress(), Name: su.workflow, DisplayTitle: commit.Message,
		Path: ".github/workflows/" + strings.ToLower(su.workflow) + ".yml", Event: su.event, HeadBranch: su.branch(),
		RunNumber: slices.Index(r.suites, su) + 1, RunAttempt: su.attempt, WorkflowID: workflowID, CheckSuiteID: su.id,
		HeadCommit: commit, Repository: r.json(), HeadRepository: r.json(), PullRequests: su.pullsJSON(),
		URL: self, HTMLURL: r.web(fmt.Sprint("/actions/runs/", su.runID)), JobsURL: self + "/jobs", LogsURL: self + "/logs",
		CancelURL: self + "/cancel", RerunURL: self + "/rerun", ArtifactsURL: self + "/artifacts",
		CheckSuiteURL: su.url(), WorkflowURL: r.api(fmt.Sprint("/actions/workflows/", workflowID)),
	}
}

func (run *CheckRun) jobJSON() wire.Job {
	su := run.suite
	return wire.Job{
		Node: node("J", run.jobID), Progress: run.progress(), Name: run.state.Name, WorkflowName: su.workflow, HeadBranch: su.branch(),
		RunID: su.runID, RunAttempt: run.attempt, CreatedAt: run.started, StartedAt: run.started, CompletedAt: run.ended,
		URL: su.repo.api(fmt.Sprint("/actions/jobs/", run.jobID)), HTMLURL: run.htmlURL(), RunURL: su.runURL(),
		CheckRunURL: run.url(), Labels: []string{"ubuntu-latest"},
	}
}
