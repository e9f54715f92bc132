package fakegithub

import (
	"cmp"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/step"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/wire"
)

const (
	queued     = "queued"
	inProgress = "in_progress"
	completed  = "completed"
)

// Annotation is a check's remark on a line of a file.
type Annotation = step.Annotation

// Button is an action offered on a check run.
type Button struct{ Label, Description, Identifier string }

// Check is the state of a check run.
type Check struct {
	Name                 string
	App                  *User  // the reporter's bot; default: GitHub Actions, which makes it a job too
	Workflow             string // of a job; default "CI". Each workflow has a suite of its own
	Status               string // default: "completed" with a Conclusion, "in_progress" without
	Conclusion           string
	Title, Summary, Text string
	Annotations          []Annotation
	Buttons              []Button
	ExternalID           string
	DetailsURL           string
	Log                  string // of a job, without timestamps
}

// CheckRun is one run of a check on a commit.
type CheckRun struct {
	ID  int64
	SHA string

	state   Check
	suite   *suite
	started time.Time
	ended   *time.Time
	jobID   int64 // 0 outside Actions
	attempt int
	job     *Job // nil if the test reports the results
}

// suite holds one App's checks on a commit. For Actions it is a workflow run too.
type suite struct {
	repo       *Repo
	id         int64
	app        *User
	sha        string
	times      wire.Times
	runID      int64 // 0 outside Actions
	workflow   string
	event      string
	attempt    int
	unapproved []*Job
}

func (s *Server) actionsBot() *User { return s.bot("github-actions") }

func (r *Repo) suite(app *User, sha, workflow string) *suite {
	if app == r.s.actionsBot() {
		workflow = cmp.Or(workflow, "CI")
	}
	su := find(r.suites, func(su *suite) bool { return su.app == app && su.sha == sha && su.workflow == workflow })
	if su == nil {
		su = &suite{repo: r, id: r.s.nextID(), app: app, sha: sha, times: justNow(), workflow: workflow, event: "pull_request", attempt: 1}
		if app == r.s.actionsBot() {
			su.runID = r.s.nextID()
		}
		r.suites = append(r.suites, su)
	}
	return su
}

// latest drops the runs that a later one of the same name and suite replaces.
func latest(runs []*CheckRun) []*CheckRun {
	type key struct {
		suite *suite
		name  string
	}
	newest := map[key]*CheckRun{}
	for _, run := range runs {
		newest[key{run.suite, run.state.Name}] = run
	}
	return where(runs, func(run *CheckRun) bool { return newest[key{run.suite, run.state.Name}] == run })
}

func (r *Repo) runsOn(sha string) []*CheckRun {
	return where(r.checks, func(run *CheckRun) bool { return run.SHA == sha })
}

func (su *suite) runs() []*CheckRun {
	return where(su.repo.checks, func(run *CheckRun) bool { return run.suite == su })
}

func (run *CheckRun) passed() bool {
	return slices.Contains([]string{"success", "neutral", "skipped"}, run.state.Conclusion)
}

// progress sums up the suite's runs. Without any, it stays queued for ever.
func (su *suite) progress() wire.Progress {
	out, runs := wire.Progress{HeadSHA: su.sha, Status: completed}, latest(su.runs())
	switch failed := find(runs, func(run *CheckRun) bool { return !run.passed() }); {
	case su.unapproved != nil:
		out.Conclusion = "action_required"
	case !slices.ContainsFunc(runs, func(run *CheckRun) bool { return run.state.Status != queued }):
		out.Status = queued
	case slices.ContainsFunc(runs, func(run *CheckRun) bool { return run.ended == nil }):
		out.Status = inProgress
	case failed != nil:
		out.Conclusion = wire.Text(failed.state.Conclusion)
	default:
		out.Conclusion = "success"
	}
	return out
}

func (su *suite) emit(by *User, action string) {
	su.repo.emit("check_suite", by, wire.Event{Action: action, CheckSuite: new(su.json())})
}

func (su *suite) add(state Check) *CheckRun {
	r := su.repo
	run := &CheckRun{ID: r.s.nextID(), SHA: su.sha, suite: su, started: now(), attempt: su.attempt}
	if su.runID != 0 {
		run.jobID = r.s.nextID()
	}
	r.checks = append(r.checks, run)
	run.set(state)
	return run
}

func (run *CheckRun) set(state Check) {
	su, isNew, wasRunning := run.suite, run.state.Status == "", run.ended == nil
	state.App, state.Workflow, state.Status = su.app, su.workflow, cmp.Or(state.Status, inProgress)
	if state.Conclusion == "" {
		run.ended = nil
	} else {
		state.Status, run.ended = completed, cmp.Or(run.ended, new(now()))
	}
	run.state, su.times.UpdatedAt = state, now()
	if isNew {
		run.emit(su.app, wire.Event{Action: "created"})
	}
	if wasRunning && run.ended != nil {
		run.emit(su.app, wire.Event{Action: "completed"})
		if su.progress().Status == completed {
			su.emit(su.app, "completed")
		}
	}
}

func (run *CheckRun) emit(by *User, e wire.Event) {
	e.CheckRun = new(run.json())
	run.suite.repo.emit("check_run", by, e)
}

// SetCheck reports a check on a branch or SHA by hand. It updates the
// unfinished run of that name if there is one, and otherwise adds a run.
func (r *Repo) SetCheck(ref string, state Check) *CheckRun {
	defer r.s.write()()
	su := r.suite(cmp.Or(state.App, r.s.actionsBot()), r.resolve(ref), state.Workflow)
	if run := find(su.runs(), func(run *CheckRun) bool { return run.state.Name == state.Name }); run != nil && run.ended == nil {
		run.set(state)
		return run
	}
	return su.add(state)
}

// resolve returns the SHA of a ref that the story names.
func (r *Repo) resolve(ref string) string {
	commit, found := r.commit(ref)
	if !found {
		r.s.problemf("%s has no commit %q", r.FullName, ref)
	}
	return commit.SHA
}

// CheckRuns returns every run on a branch or SHA, re-runs too, oldest first.
func (r *Repo) CheckRuns(ref string) []*CheckRun {
	defer r.s.read()()
	return r.runsOn(cmp.Or(r.branches[ref], ref))
}

// CheckRun returns the newest run of that name on a branch or SHA, or nil.
func (r *Repo) CheckRun(ref, name string) *CheckRun {
	return find(r.CheckRuns(ref), func(run *CheckRun) bool { return run.State().Name == name })
}

// BotCheckRun returns the App's newest run on a branch or SHA, or nil.
func (r *Repo) BotCheckRun(ref string) *CheckRun {
	return find(r.CheckRuns(ref), func(run *CheckRun) bool { return run.suite.app == r.s.Bot })
}

// State returns what the run shows now. For a nil run that is the zero Check,
// so that a wait can ask about a run that does not exist yet.
func (run *CheckRun) State() Check {
	if run == nil {
		return Check{}
	}
	defer run.suite.repo.s.read()()
	return run.state
}

// Rerun has someone press Re-run. A job runs again; the App is only told, and
// only about its own checks.
func (run *CheckRun) Rerun(by *User) {
	su := run.suite
	defer su.repo.s.write()()
	switch {
	case run.ended == nil:
		su.repo.s.problemf("re-run %q: it has not completed", run.state.Name)
	case run.jobID != 0:
		su.rerun(run)
	case su.app == su.repo.s.Bot:
		run.emit(by, wire.Event{Action: "rerequested"})
	}
}

// Click has someone press one of the run's buttons, which show once it has completed.
func (run *CheckRun) Click(by *User, identifier string) {
	s := run.suite.repo.s
	defer s.write()()
	if run.ended == nil || !slices.ContainsFunc(run.state.Buttons, func(b Button) bool { return b.Identifier == identifier }) {
		s.problemf("click %q: check %q shows no such button", identifier, run.state.Name)
		return
	}
	run.emit(by, wire.Event{Action: "requested_action", RequestedAction: &wire.RequestedAction{Identifier: identifier}})
}

// Status is a commit status.
type Status struct {
	Context     string
	State       string // "pending", "success", "failure" or "error"
	Description string
	TargetURL   string
}

// SetStatus has an outside CI service report on a branch or SHA.
func (r *Repo) SetStatus(ref string, status Status) {
	defer r.s.write()()
	sha, by := r.resolve(ref), r.s.bot("external-ci")
	st := wire.Status{
		Node: node("SC", r.s.nextID()), Times: justNow(), Context: status.Context, State: status.State, Creator: r.s.userJSON(by),
		Description: wire.Text(status.Description), TargetURL: wire.Text(status.TargetURL), URL: r.api("/statuses/" + sha),
	}
	r.statuses[sha] = append(where(r.statuses[sha], func(old wire.Status) bool { return old.Context != st.Context }), st)
	r.emit("status", by, wire.Event{StatusEvent: &wire.StatusEvent{
		Times: st.Times, ID: st.ID, SHA: sha, Name: r.FullName, Context: st.Context, State: st.State,
		Description: st.Description, TargetURL: st.TargetURL, Commit: r.commitJSON(sha), Branches: each(r.branchesAt(sha), r.branchNameJSON),
	}})
}

// passes reports whether a required check is met. A nil app accepts any source.
func (r *Repo) passes(sha, name string, app *User) bool {
	run := find(r.runsOn(sha), func(run *CheckRun) bool { return run.state.Name == name && (app == nil || run.suite.app == app) })
	if run != nil {
		return run.passed()
	}
	return slices.ContainsFunc(r.statuses[sha], func(st wire.Status) bool {
		return st.Context == name && st.State == "success" && (app == nil || st.Creator.ID == app.ID)
	})
}

func (r *Repo) allPass(sha string) bool {
	return !slices.ContainsFunc(latest(r.runsOn(sha)), func(run *CheckRun) bool { return !run.passed() }) &&
		!slices.ContainsFunc(r.statuses[sha], func(st wire.Status) bool { return st.State != "success" })
}
