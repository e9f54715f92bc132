package wire

import "time"

// Progress is how far a check, suite, workflow run or job has come.
type Progress struct {
	HeadSHA    string `json:"head_sha"`
	Status     string `json:"status"`
	Conclusion Text   `json:"conclusion"`
}

// CheckRun is one check of a commit.
type CheckRun struct {
	Node
	Progress
	Name         string       `json:"name"`
	ExternalID   string       `json:"external_id"`
	URL          string       `json:"url"`
	HTMLURL      string       `json:"html_url"`
	DetailsURL   string       `json:"details_url"`
	StartedAt    time.Time    `json:"started_at"`
	CompletedAt  *time.Time   `json:"completed_at"`
	Output       CheckOutput  `json:"output"`
	CheckSuite   SuiteSummary `json:"check_suite"`
	App          App          `json:"app"`
	PullRequests []PullRef    `json:"pull_requests"`
}

// CheckOutput is what a check has to say.
type CheckOutput struct {
	Title            Text   `json:"title"`
	Summary          Text   `json:"summary"`
	Text             Text   `json:"text"`
	AnnotationsCount int    `json:"annotations_count"`
	AnnotationsURL   string `json:"annotations_url"`
}

// Annotation is a check's remark on lines of a file.
type Annotation struct {
	Path            string `json:"path"`
	BlobHref        string `json:"blob_href"`
	StartLine       int    `json:"start_line"`
	EndLine         int    `json:"end_line"`
	StartColumn     *int   `json:"start_column"`
	EndColumn       *int   `json:"end_column"`
	AnnotationLevel string `json:"annotation_level"`
	Title           Text   `json:"title"`
	Message         string `json:"message"`
	RawDetails      Text   `json:"raw_details"`
}

// SuiteSummary is a check suite as its runs show it.
type SuiteSummary struct {
	Node
	Times
	Progress
	HeadBranch   Text      `json:"head_branch"`
	Before       Text      `json:"before"`
	After        string    `json:"after"`
	URL          string    `json:"url"`
	App          App       `json:"app"`
	PullRequests []PullRef `json:"pull_requests"`
}

// CheckSuite is a group of one App's checks on one commit.
type CheckSuite struct {
	SuiteSummary
	HeadCommit           HeadCommit `json:"head_commit"`
	Repository           Repo       `json:"repository"`
	LatestCheckRunsCount int        `json:"latest_check_runs_count"`
	CheckRunsURL         string     `json:"check_runs_url"`
}

// PullRef is a pull request as checks refer to it.
type PullRef struct {
	ID     int64      `json:"id"`
	Number int        `json:"number"`
	URL    string     `json:"url"`
	Head   PullRefEnd `json:"head"`
	Base   PullRefEnd `json:"base"`
}

// PullRefEnd is the head or the base of a PullRef.
type PullRefEnd struct {
	Ref  string  `json:"ref"`
	SHA  string  `json:"sha"`
	Repo RepoRef `json:"repo"`
}

// RepoRef is a repository as checks refer to it.
type RepoRef struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
	URL  string `json:"url"`
}

// Status is a commit status.
type Status struct {
	Node
	Times
	Context     string `json:"context"`
	State       string `json:"state"`
	Description Text   `json:"description"`
	TargetURL   Text   `json:"target_url"`
	AvatarURL   Text   `json:"avatar_url"`
	URL         string `json:"url"`
	Creator     User   `json:"creator"`
}

// CombinedStatus sums up the latest status of each context.
type CombinedStatus struct {
	State      string   `json:"state"`
	SHA        string   `json:"sha"`
	TotalCount int      `json:"total_count"`
	Statuses   []Status `json:"statuses"`
	Repository Repo     `json:"repository"`
	CommitURL  string   `json:"commit_url"`
	URL        string   `json:"url"`
}

// WorkflowRun is a run of an Actions workflow.
type WorkflowRun struct {
	Node
	Times
	Progress
	Name           string     `json:"name"`
	DisplayTitle   string     `json:"display_title"`
	Path           string     `json:"path"`
	Event          string     `json:"event"`
	HeadBranch     Text       `json:"head_branch"`
	RunNumber      int        `json:"run_number"`
	RunAttempt     int        `json:"run_attempt"`
	WorkflowID     int64      `json:"workflow_id"`
	CheckSuiteID   int64      `json:"check_suite_id"`
	HeadCommit     HeadCommit `json:"head_commit"`
	Repository     Repo       `json:"repository"`
	HeadRepository Repo       `json:"head_repository"`
	PullRequests   []PullRef  `json:"pull_requests"`
	URL            string     `json:"url"`
	HTMLURL        string     `json:"html_url"`
	JobsURL        string     `json:"jobs_url"`
	LogsURL        string     `json:"logs_url"`
	CancelURL      string     `json:"cancel_url"`
	RerunURL       string     `json:"rerun_url"`
	ArtifactsURL   string     `json:"artifacts_url"`
	CheckSuiteURL  string     `json:"check_suite_url"`
	WorkflowURL    string     `json:"workflow_url"`
}

// Job is a job of a workflow run.
type Job struct {
	Node
	Progress
	Name            string     `json:"name"`
	WorkflowName    string     `json:"workflow_name"`
	HeadBranch      Text       `json:"head_branch"`
	RunID           int64      `json:"run_id"`
	RunAttempt      int        `json:"run_attempt"`
	CreatedAt       time.Time  `json:"created_at"`
	StartedAt       time.Time  `json:"started_at"`
	CompletedAt     *time.Time `json:"completed_at"`
	URL             string     `json:"url"`
	HTMLURL         string     `json:"html_url"`
	RunURL          string     `json:"run_url"`
	CheckRunURL     string     `json:"check_run_url"`
	Labels          []string   `json:"labels"`
	RunnerID        Null       `json:"runner_id"`
	RunnerName      Text       `json:"runner_name"`
	RunnerGroupID   Null       `json:"runner_group_id"`
	RunnerGroupName Text       `json:"runner_group_name"`
}

// CheckRunList is a page of check runs.
type CheckRunList struct {
	TotalCount int        `json:"total_count"`
	CheckRuns  []CheckRun `json:"check_runs"`
}

// CheckSuiteList is a page of check suites.
type CheckSuiteList struct {
	TotalCount  int          `json:"total_count"`
	CheckSuites []CheckSuite `json:"check_suites"`
}

// WorkflowRunList is a page of workflow runs.
type WorkflowRunList struct {
	TotalCount   int           `json:"total_count"`
	WorkflowRuns []WorkflowRun `json:"workflow_runs"`
}

// JobList is a page of jobs.
type JobList struct {
	TotalCount int   `json:"total_count"`
	Jobs       []Job `json:"jobs"`
}
