package fakegithub

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

const (
	maxCheckText   = 65535 // bytes
	maxAnnotations = 50    // a request
	maxButtons     = 3
)

type checkInput struct {
	Name, Status, Conclusion string
	HeadSHA                  string `json:"head_sha"`
	ExternalID               string `json:"external_id"`
	DetailsURL               string `json:"details_url"`
	Actions                  []Button
	Output                   *struct {
		Title, Summary, Text *string
		Annotations          []wire.Annotation
	}
}

// flaw says why GitHub would refuse the input, or returns "".
func (in checkInput) flaw() string {
	conclusions := []string{"", "action_required", "cancelled", "failure", "neutral", "skipped", "success", "timed_out"}
	switch {
	case !slices.Contains([]string{"", queued, inProgress, completed}, in.Status):
		return in.Status + " is not a status that an App can set."
	case !slices.Contains(conclusions, in.Conclusion):
		return in.Conclusion + " is not a conclusion that an App can set."
	case in.Status == completed && in.Conclusion == "":
		return `"conclusion" wasn't supplied.`
	case len(in.Actions) > maxButtons:
		return "No more than 3 actions are allowed."
	}
	for _, b := range in.Actions {
		if b.Label == "" || b.Identifier == "" || b.Description == "" ||
			tooLong(b.Label, 20) || tooLong(b.Identifier, 20) || tooLong(b.Description, 40) {
			return "An action needs a label and an identifier of at most 20 characters, and a description of at most 40."
		}
	}
	switch out := in.Output; {
	case out == nil:
	case out.Title == nil || out.Summary == nil:
		return `"title" or "summary" wasn't supplied.`
	case len(*out.Summary) > maxCheckText || out.Text != nil && len(*out.Text) > maxCheckText:
		return "Only 65535 characters are allowed."
	case len(out.Annotations) > maxAnnotations:
		return "No more than 50 annotations are allowed."
	case slices.ContainsFunc(out.Annotations, func(a wire.Annotation) bool {
		return a.Path == "" || a.Message == "" || len(a.Message) > 64<<10 || tooLong(string(a.Title), 255) ||
			a.EndLine < a.StartLine || a.StartColumn != nil && a.StartLine != a.EndLine
	}):
		return "An annotation is invalid."
	}
	return ""
}

// over applies the input to a run's state. Annotations add up.
func (in checkInput) over(state Check) Check {
	state.Name, state.ExternalID = cmp.Or(in.Name, state.Name), cmp.Or(in.ExternalID, state.ExternalID)
	state.DetailsURL = cmp.Or(in.DetailsURL, state.DetailsURL)
	// GitHub does not promise that a completed run can be reopened, so here it cannot.
	state.Status, state.Conclusion = cmp.Or(in.Status, state.Status), cmp.Or(in.Conclusion, state.Conclusion)
	if in.Actions != nil {
		state.Buttons = in.Actions
	}
	if out := in.Output; out != nil {
		state.Title, state.Summary, state.Text = *out.Title, *out.Summary, *cmp.Or(out.Text, &state.Text)
		state.Annotations = slices.Concat(state.Annotations, each(out.Annotations, func(a wire.Annotation) Annotation {
			return Annotation{Path: a.Path, Line: a.StartLine, Level: a.AnnotationLevel, Title: string(a.Title), Message: a.Message}
		}))
	}
	return state
}

func noCommit(ref string) reply { return unprocessable("No commit found for SHA: " + ref) }

func createCheckRun(c *call, in checkInput) reply {
	switch commit, found := c.repo.commit(in.HeadSHA); {
	case in.Name == "":
		return unprocessable("Invalid request.\n\n\"name\" wasn't supplied.")
	case in.flaw() != "":
		return unprocessable("Invalid request.\n\n" + in.flaw())
	case !found || commit.SHA != in.HeadSHA:
		return noCommit(in.HeadSHA)
	}
	return created(c.repo.suite(c.s.Bot, in.HeadSHA, "").add(in.over(Check{Status: queued})).json())
}

func (c *call) checkRun() *CheckRun {
	return find(c.repo.checks, func(run *CheckRun) bool { return run.ID == c.id("check_run_id") })
}

func updateCheckRun(c *call, in checkInput) reply {
	run := c.checkRun()
	switch {
	case run == nil:
		return notFound()
	case run.suite.app != c.s.Bot:
		return refuse(http.StatusForbidden, "Invalid app_id: a check run can only be changed by the GitHub App that created it.")
	case in.flaw() != "":
		return unprocessable("Invalid request.\n\n" + in.flaw())
	}
	run.set(in.over(run.state))
	return ok(run.json())
}

func getCheckRun(c *call) reply {
	if run := c.checkRun(); run != nil {
		return ok(run.json())
	}
	return notFound()
}

func listAnnotations(c *call) reply {
	run := c.checkRun()
	if run == nil {
		return notFound()
	}
	return ok(each(page(c, run.state.Annotations), func(a Annotation) wire.Annotation {
		return wire.Annotation{
			Path: a.Path, StartLine: a.Line, EndLine: a.Line, AnnotationLevel: cmp.Or(a.Level, "failure"),
			Title: wire.Text(a.Title), Message: a.Message, BlobHref: c.repo.web("/blob/" + run.SHA + "/" + a.Path),
		}
	}))
}

func listCheckRuns(c *call) reply {
	commit, found := c.repo.commit(c.PathValue("ref"))
	if !found {
		return noCommit(c.PathValue("ref"))
	}
	runs := where(c.filterRuns(c.repo.runsOn(commit.SHA)), func(run *CheckRun) bool {
		return c.wants("check_name", run.state.Name) && c.wants("status", run.state.Status) && c.wants("app_id", fmt.Sprint(run.suite.app.AppID))
	})
	slices.Reverse(runs)
	return ok(wire.CheckRunList{TotalCount: len(runs), CheckRuns: each(page(c, runs), (*CheckRun).json)})
}

func (c *call) filterRuns(runs []*CheckRun) []*CheckRun {
	if c.query("filter") == "all" {
		return runs
	}
	return latest(runs)
}

func listCheckSuites(c *call) reply {
	commit, found := c.repo.commit(c.PathValue("ref"))
	if !found {
		return noCommit(c.PathValue("ref"))
	}
	suites := where(c.repo.suites, func(su *suite) bool { return su.sha == commit.SHA && c.wants("app_id", fmt.Sprint(su.app.AppID)) })
	return ok(wire.CheckSuiteList{TotalCount: len(suites), CheckSuites: each(page(c, suites), (*suite).json)})
}

func getCombinedStatus(c *call) reply {
	r := c.repo
	commit, found := r.commit(c.PathValue("ref"))
	if !found {
		return notFound()
	}
	statuses := r.statuses[commit.SHA]
	has := func(state string) bool {
		return slices.ContainsFunc(statuses, func(st wire.Status) bool { return st.State == state })
	}
	state := "success"
	switch {
	case has("failure") || has("error"):
		state = "failure"
	case has("pending") || len(statuses) == 0:
		state = "pending"
	}
	return ok(wire.CombinedStatus{
		State: state, SHA: commit.SHA, TotalCount: len(statuses), Statuses: append([]wire.Status{}, page(c, statuses)...),
		Repository: r.json(), CommitURL: r.api("/commits/" + commit.SHA), URL: r.api("/commits/" + commit.SHA + "/status"),
	})
}

func (r *Repo) branchesAt(sha string) []string {
	return where(slices.Sorted(maps.Keys(r.branches)), func(name string) bool { return r.branches[name] == sha })
}

// branch returns the branch whose head the suite checks. A fork's has none.
func (su *suite) branch() wire.Text { return wire.Text(cmp.Or(su.repo.branchesAt(su.sha)...)) }

// pullsJSON lists the open pull requests at the suite's commit, but not those from forks.
func (su *suite) pullsJSON() []wire.PullRef {
	r := su.repo
	repo := wire.RepoRef{ID: r.ID, Name: r.Name, URL: r.api("")}
	pulls := where(r.pulls, func(p *Pull) bool { return p.closed == nil && p.fork == nil && p.head == su.sha })
	return each(pulls, func(p *Pull) wire.PullRef {
		return wire.PullRef{
			ID: p.pullID, Number: p.Number, URL: p.pullURL(),
			Head: wire.PullRefEnd{Ref: p.Branch, SHA: p.head, Repo: repo}, Base: wire.PullRefEnd{Ref: p.base, SHA: p.baseSHA, Repo: repo},
		}
	})
}

func (su *suite) url() string { return su.repo.api(fmt.Sprint("/check-suites/", su.id)) }

func (su *suite) summaryJSON() wire.SuiteSummary {
	return wire.SuiteSummary{
		Node: node("CS", su.id), Times: su.times, Progress: su.progress(), HeadBranch: su.branch(), After: su.sha,
		URL: su.url(), App: su.repo.s.appJSON(su.app), PullRequests: su.pullsJSON(),
	}
}

func (su *suite) json() wire.CheckSuite {
	return wire.CheckSuite{
		SuiteSummary: su.summaryJSON(), HeadCommit: su.repo.headCommitJSON(su.sha), Repository: su.repo.json(),
		LatestCheckRunsCount: len(latest(su.runs())), CheckRunsURL: su.url() + "/check-runs",
	}
}

func (run *CheckRun) url() string { return run.suite.repo.api(fmt.Sprint("/check-runs/", run.ID)) }

func (run *CheckRun) htmlURL() string {
	if run.jobID != 0 {
		return run.suite.repo.web(fmt.Sprintf("/actions/runs/%d/job/%d", run.suite.runID, run.jobID))
	}
	return run.suite.repo.web(fmt.Sprint("/runs/", run.ID))
}

func (run *CheckRun) progress() wire.Progress {
	return wire.Progress{HeadSHA: run.SHA, Status: run.state.Status, Conclusion: wire.Text(run.state.Conclusion)}
}

func (run *CheckRun) json() wire.CheckRun {
	state, suite := run.state, run.suite.summaryJSON()
	return wire.CheckRun{
		Node: node("CR", run.ID), Progress: run.progress(), Name: state.Name, ExternalID: state.ExternalID,
		URL: run.url(), HTMLURL: run.htmlURL(), DetailsURL: cmp.Or(state.DetailsURL, run.htmlURL()),
		StartedAt: run.started, CompletedAt: run.ended, CheckSuite: suite, App: suite.App, PullRequests: suite.PullRequests,
		Output: wire.CheckOutput{
			Title: wire.Text(state.Title), Summary: wire.Text(state.Summary), Text: wire.Text(state.Text),
			AnnotationsCount: len(state.Annotations), AnnotationsURL: run.url() + "/annotations",
		},
	}
}
