package fakegithub

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/step"
)

// Job is a job of GitHub Actions.
type Job struct {
	Name     string
	Workflow string // default "CI"
	// Run is a shell command, run in a checkout of the commit with CI, GITHUB_SHA,
	// GITHUB_EVENT_NAME and GITHUB_RUN_ATTEMPT set. Output of the form
	// "::error file=a.go,line=3::text" becomes an annotation.
	Run       string
	Env       []string // "NAME=value"
	PullsOnly bool     // not on pushes, so the base branch has no result
}

type ci struct {
	jobs          []*Job
	holds         []*[]string
	waiting       []*CheckRun
	needsApproval bool
}

// SetCI gives the repository its jobs. They run for each head of a pull request
// that has no conflict, and for each head of the default branch or a protected
// one, starting with the default branch as it is now.
func (r *Repo) SetCI(jobs ...Job) {
	defer r.s.write()()
	r.ci.jobs = each(jobs, func(job Job) *Job { return &job })
	if sha := r.branches[r.DefaultBranch]; sha != "" {
		r.startCI(sha, "push")
	}
}

// HoldJobs keeps the named jobs, or all, queued until release is called.
func (r *Repo) HoldJobs(names ...string) (release func()) {
	defer r.s.write()()
	r.ci.holds = append(r.ci.holds, &names)
	return func() {
		defer r.s.write()()
		r.ci.holds = where(r.ci.holds, func(hold *[]string) bool { return hold != &names })
		r.dispatch()
	}
}

// RequireApproval makes the workflow runs of pull requests wait for ApproveRuns.
func (r *Repo) RequireApproval() {
	defer r.s.write()()
	r.ci.needsApproval = true
}

// ApproveRuns starts the workflow runs that wait for approval.
func (r *Repo) ApproveRuns() {
	defer r.s.write()()
	for _, su := range r.suites {
		jobs := su.unapproved
		su.unapproved = nil
		for _, job := range jobs {
			su.enqueue(job.Name, job)
		}
	}
	r.dispatch()
}

// pushed gives the App its check suite, as GitHub does on every push, and starts CI.
func (r *Repo) pushed(by *User, branch, sha string) {
	if grants(r.s.installation.permissions, "checks", "write") {
		r.suite(r.s.Bot, sha, "").emit(by, "requested")
	}
	if _, protected := r.protections[branch]; protected || branch == r.DefaultBranch {
		r.startCI(sha, "push")
	}
}

func (p *Pull) startCI() {
	if len(p.repo.ci.jobs) > 0 && p.tryMerge().tree != "" {
		p.repo.startCI(p.head, "pull_request")
	}
}

func (r *Repo) startCI(sha, event string) {
	for _, job := range r.ci.jobs {
		if job.PullsOnly && event == "push" || r.skipsCI(sha) {
			continue
		}
		su := r.suite(r.s.actionsBot(), sha, job.Workflow)
		su.event = event
		if r.ci.needsApproval && event == "pull_request" {
			su.unapproved = append(su.unapproved, job)
		} else {
			su.enqueue(job.Name, job)
		}
	}
	r.dispatch()
}

// enqueue adds a queued run. Without a job it stays queued until the test's SetCheck.
func (su *suite) enqueue(name string, job *Job) {
	run := su.add(Check{Name: name, Status: queued})
	if run.job = job; job != nil {
		su.repo.ci.waiting = append(su.repo.ci.waiting, run)
	}
}

func (su *suite) rerun(runs ...*CheckRun) {
	su.attempt++
	for _, run := range runs {
		su.enqueue(run.state.Name, run.job)
	}
	su.repo.dispatch()
}

// dispatch starts the queued jobs that nothing holds.
func (r *Repo) dispatch() {
	waiting := r.ci.waiting
	r.ci.waiting = nil
	for _, run := range waiting {
		held := slices.ContainsFunc(r.ci.holds, func(names *[]string) bool {
			return len(*names) == 0 || slices.Contains(*names, run.job.Name)
		})
		switch {
		case run.ended != nil || r.s.ctx.Err() != nil: // settled by hand, or the server is closed
		case held:
			r.ci.waiting = append(r.ci.waiting, run)
		default:
			run.set(Check{Name: run.job.Name, Status: inProgress})
			env := append([]string{
				"CI=true", "GITHUB_SHA=" + run.SHA, "GITHUB_EVENT_NAME=" + run.suite.event, fmt.Sprint("GITHUB_RUN_ATTEMPT=", run.attempt),
			}, run.job.Env...)
			r.s.workers.Go(func() { r.execute(run, env) })
		}
	}
}

// execute runs a job. It holds the lock only to report the result.
func (r *Repo) execute(run *CheckRun, env []string) {
	dir := filepath.Join(r.s.dir, "ci", fmt.Sprint(run.ID))
	defer os.RemoveAll(dir)
	var result step.Result
	err := r.git.Checkout(dir, run.SHA)
	if err == nil {
		result, err = step.Run(r.s.ctx, dir, run.job.Run, env)
	}

	defer r.s.write()()
	if r.s.ctx.Err() != nil || run.ended != nil {
		return
	}
	r.s.check(err)
	state := Check{Name: run.job.Name, Conclusion: "failure", Log: result.Output, Annotations: result.Annotations}
	if result.Passed {
		state.Conclusion = "success"
	}
	run.set(state)
}
