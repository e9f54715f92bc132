package wire

import "time"

// RepoName is the short form of a repository in installation events.
type RepoName struct {
	Node
	Name     string `json:"name"`
	FullName string `json:"full_name"`
	Private  bool   `json:"private"`
}

// Repo is a repository.
type Repo struct {
	RepoName
	RepoLinks
	Times
	Owner            User      `json:"owner"`
	Visibility       string    `json:"visibility"`
	DefaultBranch    string    `json:"default_branch"`
	Fork             bool      `json:"fork"`
	Archived         bool      `json:"archived"`
	Disabled         bool      `json:"disabled"`
	URL              string    `json:"url"`
	HTMLURL          string    `json:"html_url"`
	CloneURL         string    `json:"clone_url"`
	GitURL           string    `json:"git_url"`
	SSHURL           string    `json:"ssh_url"`
	SVNURL           string    `json:"svn_url"`
	MirrorURL        Text      `json:"mirror_url"`
	Description      Text      `json:"description"`
	Homepage         Text      `json:"homepage"`
	Language         Text      `json:"language"`
	License          Null      `json:"license"`
	Topics           []string  `json:"topics"`
	PushedAt         time.Time `json:"pushed_at"`
	HasDiscussions   bool      `json:"has_discussions"`
	HasDownloads     bool      `json:"has_downloads"`
	HasIssues        bool      `json:"has_issues"`
	HasPages         bool      `json:"has_pages"`
	HasProjects      bool      `json:"has_projects"`
	HasWiki          bool      `json:"has_wiki"`
	Size             int       `json:"size"`
	Forks            int       `json:"forks"`
	ForksCount       int       `json:"forks_count"`
	NetworkCount     int       `json:"network_count"`
	OpenIssues       int       `json:"open_issues"`
	OpenIssuesCount  int       `json:"open_issues_count"`
	StargazersCount  int       `json:"stargazers_count"`
	SubscribersCount int       `json:"subscribers_count"`
	Watchers         int       `json:"watchers"`
	WatchersCount    int       `json:"watchers_count"`
}

// RepoLinks are the addresses below a repository.
type RepoLinks struct {
	ArchiveURL       string `json:"archive_url"`
	AssigneesURL     string `json:"assignees_url"`
	BlobsURL         string `json:"blobs_url"`
	BranchesURL      string `json:"branches_url"`
	CollaboratorsURL string `json:"collaborators_url"`
	CommentsURL      string `json:"comments_url"`
	CommitsURL       string `json:"commits_url"`
	CompareURL       string `json:"compare_url"`
	ContentsURL      string `json:"contents_url"`
	ContributorsURL  string `json:"contributors_url"`
	DeploymentsURL   string `json:"deployments_url"`
	DownloadsURL     string `json:"downloads_url"`
	EventsURL        string `json:"events_url"`
	ForksURL         string `json:"forks_url"`
	GitCommitsURL    string `json:"git_commits_url"`
	GitRefsURL       string `json:"git_refs_url"`
	GitTagsURL       string `json:"git_tags_url"`
	HooksURL         string `json:"hooks_url"`
	IssueCommentURL  string `json:"issue_comment_url"`
	IssueEventsURL   string `json:"issue_events_url"`
	IssuesURL        string `json:"issues_url"`
	KeysURL          string `json:"keys_url"`
	LabelsURL        string `json:"labels_url"`
	LanguagesURL     string `json:"languages_url"`
	MergesURL        string `json:"merges_url"`
	MilestonesURL    string `json:"milestones_url"`
	NotificationsURL string `json:"notifications_url"`
	PullsURL         string `json:"pulls_url"`
	ReleasesURL      string `json:"releases_url"`
	StargazersURL    string `json:"stargazers_url"`
	StatusesURL      string `json:"statuses_url"`
	SubscribersURL   string `json:"subscribers_url"`
	SubscriptionURL  string `json:"subscription_url"`
	TagsURL          string `json:"tags_url"`
	TeamsURL         string `json:"teams_url"`
	TreesURL         string `json:"trees_url"`
}

// NewRepoLinks derives the links from the resource's API address.
func NewRepoLinks(url string) RepoLinks {
	return RepoLinks{
		ArchiveURL:       url + "/tarball",
		AssigneesURL:     url + "/assignees",
		BlobsURL:         url + "/git/blobs",
		BranchesURL:      url + "/branches",
		CollaboratorsURL: url + "/collaborators",
		CommentsURL:      url + "/comments",
		CommitsURL:       url + "/commits",
		CompareURL:       url + "/compare",
		ContentsURL:      url + "/contents",
		ContributorsURL:  url + "/contributors",
		DeploymentsURL:   url + "/deployments",
		DownloadsURL:     url + "/downloads",
		EventsURL:        url + "/events",
		ForksURL:         url + "/forks",
		GitCommitsURL:    url + "/git/commits",
		GitRefsURL:       url + "/git/refs",
		GitTagsURL:       url + "/git/tags",
		HooksURL:         url + "/hooks",
		IssueCommentURL:  url + "/issues/comments",
		IssueEventsURL:   url + "/issues/events",
		IssuesURL:        url + "/issues",
		KeysURL:          url + "/keys",
		LabelsURL:        url + "/labels",
		LanguagesURL:     url + "/languages",
		MergesURL:        url + "/merges",
		MilestonesURL:    url + "/milestones",
		NotificationsURL: url + "/notifications",
		PullsURL:         url + "/pulls",
		ReleasesURL:      url + "/releases",
		StargazersURL:    url + "/stargazers",
		StatusesURL:      url + "/statuses",
		SubscribersURL:   url + "/subscribers",
		SubscriptionURL:  url + "/subscription",
		TagsURL:          url + "/tags",
		TeamsURL:         url + "/teams",
		TreesURL:         url + "/git/trees",
	}
}

// RepoList is a page of an installation's repositories.
type RepoList struct {
	TotalCount   int    `json:"total_count"`
	Repositories []Repo `json:"repositories"`
}
