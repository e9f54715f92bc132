package github

import (
	"context"
	"net/http"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
)

const (
	actionsSlug = "github-actions"
	// maxRunnerChecks bounds the failed jobs that are examined for a lost runner.
	maxRunnerChecks = 8
	maxExamined     = 1024
)

// Checks reads what CI has reported on a commit. While nothing changes, that
// costs no quota. Without the actions permission there are no workflow runs.
func (r *Repo) Checks(ctx context.Context, sha string) (checks.Snapshot, error) {
	var (
		results  []*gh.CheckRun
		statuses []*gh.RepoStatus
		runs     []*gh.WorkflowRun
	)
	read := func(action string, op func(context.Context, *gh.Client) error) func(context.Context) error {
		return func(ctx context.Context) error {
			return r.session.Do(ctx, action, func(api *gh.Client) error { return op(ctx, api) })
		}
	}
	err := together(ctx,
		read("read a commit's checks", func(ctx context.Context, api *gh.Client) (err error) {
			results, err = r.checkRuns(ctx, api, sha, gh.ListCheckRunsOptions{})
			return err
		}),
		read("read a commit's statuses", func(ctx context.Context, api *gh.Client) (err error) {
			statuses, err = r.statuses(ctx, api, sha)
			return err
		}),
		read("read a commit's workflow runs", func(ctx context.Context, api *gh.Client) (err error) {
			runs, err = r.workflowRuns(ctx, api, sha)
			return rest.Allow(err, http.StatusForbidden, http.StatusNotFound)
		}),
	)
	if err != nil {
		return checks.Snapshot{}, err
	}

	snapshot := checks.Snapshot{Runs: each(runs, toRun)}
	runOf := map[int64]*gh.WorkflowRun{}
	for _, run := range runs {
		runOf[run.GetCheckSuiteID()] = run
	}
	snapshot.Checks = each(results, func(c *gh.CheckRun) checks.Check { return toCheck(c, runOf[c.GetCheckSuite().GetID()]) })
	snapshot.Checks = append(snapshot.Checks, each(statuses, toStatus)...)

	var examine []func(context.Context) error
	for i, result := range results {
		job, run := &snapshot.Checks[i], runOf[result.GetCheckSuite().GetID()]
		if job.State != checks.Failure || run.GetStatus() != completed || result.GetOutput().GetAnnotationsCount() == 0 {
			continue
		}
		examine = append(examine, func(ctx context.Context) error {
			lost, err := r.lostRunner(ctx, job.ID)
			if lost {
				job.State = checks.Interrupted
			}
			return err
		})
	}
	if err := together(ctx, examine[:min(len(examine), maxRunnerChecks)]...); err != nil {
		return checks.Snapshot{}, err
	}
	return snapshot, nil
}

// lostRunner examines a failed job of a run that has ended. Such a job never
// changes again, since a re-run makes a new one, so it is examined once.
func (r *Repo) lostRunner(ctx context.Context, job int64) (bool, error) {
	if lost, known := r.client.examined.Get(job); known {
		return lost.(bool), nil
	}
	annotations, err := r.annotations(ctx, job)
	lost := checks.LostRunner(annotations)
	if len(annotations) > 0 {
		r.client.examined.Add(job, lost)
	}
	return lost, err
}

func (r *Repo) checkRuns(ctx context.Context, api *gh.Client, sha string, filter gh.ListCheckRunsOptions) ([]*gh.CheckRun, error) {
	return rest.All(func(page gh.ListOptions) ([]*gh.CheckRun, *gh.Response, error) {
		filter.ListOptions = page
		list, resp, err := api.Checks.ListCheckRunsForRef(ctx, r.repo.Owner, r.repo.Name, sha, &filter)
		if err != nil {
			return nil, nil, err
		}
		return list.CheckRuns, resp, nil
	})
}

func (r *Repo) statuses(ctx context.Context, api *gh.Client, sha string) ([]*gh.RepoStatus, error) {
	return rest.All(func(page gh.ListOptions) ([]*gh.RepoStatus, *gh.Response, error) {
		combined, resp, err := api.Repositories.GetCombinedStatus(ctx, r.repo.Owner, r.repo.Name, sha, &page)
		if err != nil {
			return nil, nil, err
		}
		return combined.Statuses, resp, nil
	})
}

func (r *Repo) workflowRuns(ctx context.Context, api *gh.Client, sha string) ([]*gh.WorkflowRun, error) {
	return rest.All(func(page gh.ListOptions) ([]*gh.WorkflowRun, *gh.Response, error) {
		list, resp, err := api.Actions.ListRepositoryWorkflowRuns(ctx, r.repo.Owner, r.repo.Name, &gh.ListWorkflowRunsOptions{HeadSHA: sha, ListOptions: page})
		if err != nil {
			return nil, nil, err
		}
		return list.WorkflowRuns, resp, nil
	})
}

// toCheck converts a check run. run is nil unless it is a job of a known run.
func toCheck(c *gh.CheckRun, run *gh.WorkflowRun) checks.Check {
	check := checks.Check{
		Name: c.GetName(), ID: c.GetID(), AppID: c.GetApp().GetID(), State: toState(c.GetStatus(), c.GetConclusion()),
		URL: c.GetHTMLURL(), Suite: c.GetCheckSuite().GetID(), Run: run.GetID(), Workflow: run.GetWorkflowID(),
		Summary: clip(c.GetOutput().GetTitle(), maxTitle), Started: c.GetStartedAt().Time,
	}
	if run != nil || c.GetApp().GetSlug() == actionsSlug {
		check.Source = checks.Job
	}
	return check
}

func toStatus(s *gh.RepoStatus) checks.Check {
	state := checks.Failure
	switch s.GetState() {
	case "pending":
		state = checks.Pending
	case "success":
		state = checks.Success
	}
	return checks.Check{
		Name: s.GetContext(), ID: s.GetID(), State: state, URL: s.GetTargetURL(), Source: checks.CommitStatus, Summary: s.GetDescription(),
	}
}

func toRun(run *gh.WorkflowRun) checks.Run {
	return checks.Run{
		ID: run.GetID(), Workflow: run.GetWorkflowID(), Event: run.GetEvent(), Name: run.GetName(),
		State: toState(run.GetStatus(), run.GetConclusion()), URL: run.GetHTMLURL(), Started: run.GetRunStartedAt().Time,
	}
}

// toState takes a conclusion that it does not know for a failure, never a pass.
func toState(status, conclusion string) checks.State {
	switch {
	case status == "waiting" || status == "action_required":
		return checks.Unapproved
	case status != completed:
		return checks.Pending
	}
	switch conclusion {
	case "success", "neutral", "skipped":
		return checks.Success
	case "action_required":
		return checks.Unapproved
	case "cancelled":
		return checks.Cancelled
	case "startup_failure", "stale":
		return checks.Interrupted
	}
	return checks.Failure
}
