package wire

import "time"

// Topic is what issues and pull requests have in common.
type Topic struct {
	Node
	Times
	Number            int        `json:"number"`
	Title             string     `json:"title"`
	Body              Text       `json:"body"`
	State             string     `json:"state"`
	Locked            bool       `json:"locked"`
	ActiveLockReason  Text       `json:"active_lock_reason"`
	User              User       `json:"user"`
	AuthorAssociation string     `json:"author_association"`
	Labels            []Label    `json:"labels"`
	Assignee          Null       `json:"assignee"`
	Assignees         []User     `json:"assignees"`
	Milestone         Null       `json:"milestone"`
	ClosedAt          *time.Time `json:"closed_at"`
	URL               string     `json:"url"`
	HTMLURL           string     `json:"html_url"`
	CommentsURL       string     `json:"comments_url"`
	Comments          int        `json:"comments"`
}

// Issue is an issue, or a pull request seen as one.
type Issue struct {
	Topic
	RepositoryURL string     `json:"repository_url"`
	LabelsURL     string     `json:"labels_url"`
	EventsURL     string     `json:"events_url"`
	Reactions     Reactions  `json:"reactions"`
	PullRequest   *IssuePull `json:"pull_request,omitzero"`
}

// IssuePull marks an issue as a pull request.
type IssuePull struct {
	URL      string     `json:"url"`
	HTMLURL  string     `json:"html_url"`
	DiffURL  string     `json:"diff_url"`
	PatchURL string     `json:"patch_url"`
	MergedAt *time.Time `json:"merged_at"`
}

// Label is a label.
type Label struct {
	Node
	Name        string     `json:"name"`
	URL         string     `json:"url"`
	Color       string     `json:"color"`
	Default     bool       `json:"default"`
	Description Text       `json:"description"`
	ArchivedAt  *time.Time `json:"archived_at"`
	ArchivedBy  *User      `json:"archived_by"`
}

// Comment is what both kinds of comment have in common.
type Comment struct {
	Node
	Times
	Body              string    `json:"body"`
	User              User      `json:"user"`
	AuthorAssociation string    `json:"author_association"`
	URL               string    `json:"url"`
	HTMLURL           string    `json:"html_url"`
	Reactions         Reactions `json:"reactions"`
}

// IssueComment is a comment in the conversation of an issue or pull request.
type IssueComment struct {
	Comment
	IssueURL              string `json:"issue_url"`
	PerformedViaGitHubApp *App   `json:"performed_via_github_app"`
}

// Reaction is one user's reaction.
type Reaction struct {
	Node
	Content   string    `json:"content"`
	User      User      `json:"user"`
	CreatedAt time.Time `json:"created_at"`
}

// Reactions counts reactions by kind.
type Reactions struct {
	URL        string `json:"url"`
	TotalCount int    `json:"total_count"`
	ThumbsUp   int    `json:"+1"`
	ThumbsDown int    `json:"-1"`
	Laugh      int    `json:"laugh"`
	Confused   int    `json:"confused"`
	Heart      int    `json:"heart"`
	Hooray     int    `json:"hooray"`
	Eyes       int    `json:"eyes"`
	Rocket     int    `json:"rocket"`
}
