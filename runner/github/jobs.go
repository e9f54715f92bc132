package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/github/rest"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
)

// The bounds of one check's evidence. Sizes are in bytes.
const (
	maxAnnotations = 20
	maxAnnotation  = 1 << 10
	maxSummary     = 4 << 10
	maxExcerpt     = 16 << 10
	maxLog         = 256 << 20
)

// Evidence gathers what a failed check has to say. A log that has expired, or
// that the App may not read, is left out.
func (r *Repo) Evidence(ctx context.Context, check checks.Check) (checks.Evidence, error) {
	evidence := checks.Evidence{Check: check, Summary: check.Summary}
	if check.Source == checks.CommitStatus || check.Source == checks.WholeRun {
		return evidence, nil
	}
	err := together(ctx,
		func(ctx context.Context) error {
			return r.session.Do(ctx, "read a check's output", func(api *gh.Client) error {
				run, _, err := api.Checks.GetCheckRun(ctx, r.repo.Owner, r.repo.Name, check.ID)
				out := run.GetOutput()
				evidence.Summary = markdown.Cut(strings.TrimSpace(out.GetTitle()+"\n"+out.GetSummary()+"\n"+out.GetText()), maxSummary)
				return rest.Allow(err, http.StatusNotFound)
			})
		},
		func(ctx context.Context) (err error) {
			evidence.Annotations, err = r.annotations(ctx, check.ID)
			return err
		},
		func(ctx context.Context) (err error) {
			if check.Source == checks.Job {
				evidence.Log, err = rest.Call(ctx, r.session, "read a job's log", func(api *gh.Client) (string, error) {
					log, err := r.log(ctx, api, check)
					return log, rest.Allow(err, http.StatusForbidden, http.StatusNotFound, http.StatusGone)
				})
			}
			return err
		},
	)
	if err != nil {
		return checks.Evidence{}, err
	}
	return evidence, nil
}

// annotations returns the first annotations of a check run, failures first.
func (r *Repo) annotations(ctx context.Context, id int64) ([]checks.Annotation, error) {
	return rest.Call(ctx, r.session, "read a check's annotations", func(api *gh.Client) ([]checks.Annotation, error) {
		page, _, err := api.Checks.ListCheckRunAnnotations(ctx, r.repo.Owner, r.repo.Name, id, &gh.ListOptions{PerPage: rest.PageSize})
		var failures, others []checks.Annotation
		for _, a := range page {
			annotation := checks.Annotation{Path: a.GetPath(), Line: a.GetStartLine(), Message: markdown.Cut(a.GetMessage(), maxAnnotation)}
			if a.GetAnnotationLevel() == "failure" {
				failures = append(failures, annotation)
			} else {
				others = append(others, annotation)
			}
		}
		return slices.Concat(failures, others)[:min(len(page), maxAnnotations)], rest.Allow(err, http.StatusNotFound)
	})
}

// log follows the API's redirect to the log by hand, so that the storage host
// gets no credentials and its signed address appears in no error.
func (r *Repo) log(ctx context.Context, api *gh.Client, check checks.Check) (string, error) {
	job, err := r.jobID(ctx, api, check)
	if err != nil || job == 0 {
		return "", err
	}
	signed, resp, err := api.Actions.GetWorkflowJobLogs(ctx, r.repo.Owner, r.repo.Name, job, 1)
	switch {
	case resp != nil && resp.StatusCode >= http.StatusBadRequest:
		return "", gh.CheckResponse(resp.Response)
	case err != nil:
		return "", withoutURL(err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, signed.String(), nil)
	if err != nil {
		return "", withoutURL(err)
	}
	download, err := r.client.server.Downloads.Do(req)
	if err != nil {
		return "", withoutURL(err)
	}
	defer download.Body.Close()
	switch download.StatusCode {
	case http.StatusOK:
		return checks.Excerpt(io.LimitReader(download.Body, maxLog), maxExcerpt)
	case http.StatusNotFound, http.StatusGone:
		return "", nil
	}
	return "", fmt.Errorf("download log: status %d", download.StatusCode)
}

func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("download log: %w", failed.Err)
	}
	return err
}

// jobID returns the job behind a check run, or 0. The two IDs are equal in
// practice, but nothing promises it; the link in the job is documented.
func (r *Repo) jobID(ctx context.Context, api *gh.Client, check checks.Check) (int64, error) {
	if check.Run == 0 {
		return check.ID, nil
	}
	jobs, err := rest.All(func(page gh.ListOptions) ([]*gh.WorkflowJob, *gh.Response, error) {
		list, resp, err := api.Actions.ListWorkflowJobs(ctx, r.repo.Owner, r.repo.Name, check.Run, &gh.ListWorkflowJobsOptions{ListOptions: page})
		if err != nil {
			return nil, nil, err
		}
		return list.Jobs, resp, nil
	})
	for _, job := range jobs {
		if strings.HasSuffix(job.GetCheckRunURL(), fmt.Sprintf("/%d", check.ID)) {
			return job.GetID(), nil
		}
	}
	return 0, err
}

// Rerun has a failed job run again, and reports false where the App may not:
// only Actions can be asked, and only with write access. GitHub allows one
// re-run of a workflow run at a time, so this covers all its failed jobs, and a
// call for a job that is already being re-run, or has been, does nothing more.
func (r *Repo) Rerun(ctx context.Context, check checks.Check) (ok bool, err error) {
	if check.Source != checks.Job || check.Run == 0 {
		return false, nil
	}
	return rest.Call(ctx, r.session, "re-run a job", func(api *gh.Client) (bool, error) {
		job, err := r.jobID(ctx, api, check)
		if err != nil || job == 0 {
			return err == nil, rest.Allow(err, http.StatusForbidden, http.StatusNotFound)
		}
		_, err = rest.Send(ctx, api, http.MethodPost, r.path("actions/runs/%d/rerun-failed-jobs", check.Run), nil, nil)
		if err == nil || rest.Says(err, "already running") {
			return true, nil
		}
		return false, rest.Allow(err, http.StatusForbidden, http.StatusNotFound, http.StatusUnprocessableEntity)
	})
}
