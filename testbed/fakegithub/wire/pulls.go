package wire

import "time"

// Pull is a pull request as lists show it.
type Pull struct {
	Topic
	*PullDetail
	Draft              bool            `json:"draft"`
	Head               PullEnd         `json:"head"`
	Base               PullEnd         `json:"base"`
	MergedAt           *time.Time      `json:"merged_at"`
	MergeCommitSHA     Text            `json:"merge_commit_sha"`
	AutoMerge          Null            `json:"auto_merge"`
	RequestedReviewers []User          `json:"requested_reviewers"`
	RequestedTeams     []Team          `json:"requested_teams"`
	DiffURL            string          `json:"diff_url"`
	PatchURL           string          `json:"patch_url"`
	IssueURL           string          `json:"issue_url"`
	CommitsURL         string          `json:"commits_url"`
	ReviewCommentsURL  string          `json:"review_comments_url"`
	ReviewCommentURL   string          `json:"review_comment_url"`
	StatusesURL        string          `json:"statuses_url"`
	Links              map[string]Link `json:"_links"`
}

// PullDetail is what lists of pull requests leave out.
type PullDetail struct {
	Merged              bool   `json:"merged"`
	MergedBy            *User  `json:"merged_by"`
	Mergeable           *bool  `json:"mergeable"`
	MergeableState      string `json:"mergeable_state"`
	MaintainerCanModify bool   `json:"maintainer_can_modify"`
	Commits             int    `json:"commits"`
	Additions           int    `json:"additions"`
	Deletions           int    `json:"deletions"`
	ChangedFiles        int    `json:"changed_files"`
	ReviewComments      int    `json:"review_comments"`
}

// PullEnd is the head or the base of a pull request.
type PullEnd struct {
	Label string `json:"label"`
	Ref   string `json:"ref"`
	SHA   string `json:"sha"`
	User  User   `json:"user"`
	Repo  Repo   `json:"repo"`
}

// Merge is the result of merging a pull request.
type Merge struct {
	SHA     string `json:"sha"`
	Merged  bool   `json:"merged"`
	Message string `json:"message"`
}

// Review is a review. Its State is upper case in the API and lower case in webhooks.
type Review struct {
	Node
	User              User            `json:"user"`
	Body              *string         `json:"body"`
	State             string          `json:"state"`
	CommitID          string          `json:"commit_id"`
	SubmittedAt       time.Time       `json:"submitted_at,omitzero"`
	AuthorAssociation string          `json:"author_association"`
	HTMLURL           string          `json:"html_url"`
	PullRequestURL    string          `json:"pull_request_url"`
	Links             map[string]Link `json:"_links"`
}

// ReviewComment is a comment on lines of a pull request.
type ReviewComment struct {
	Comment
	*ReviewLines
	PullRequestReviewID int64           `json:"pull_request_review_id"`
	InReplyToID         int64           `json:"in_reply_to_id,omitzero"`
	Path                string          `json:"path"`
	DiffHunk            string          `json:"diff_hunk"`
	CommitID            string          `json:"commit_id"`
	OriginalCommitID    string          `json:"original_commit_id"`
	Position            *int            `json:"position"`
	OriginalPosition    int             `json:"original_position"`
	SubjectType         string          `json:"subject_type"`
	PullRequestURL      string          `json:"pull_request_url"`
	Links               map[string]Link `json:"_links"`
}

// ReviewLines place a ReviewComment. Line is null once the comment is outdated.
type ReviewLines struct {
	Line              *int   `json:"line"`
	OriginalLine      int    `json:"original_line"`
	Side              string `json:"side"`
	StartLine         *int   `json:"start_line"`
	OriginalStartLine *int   `json:"original_start_line"`
	StartSide         Text   `json:"start_side"`
}

// Reviewers are the users and teams whose review is awaited.
type Reviewers struct {
	Users []User `json:"users"`
	Teams []Team `json:"teams"`
}
