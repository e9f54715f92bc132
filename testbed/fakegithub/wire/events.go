package wire

// Event is the payload of a webhook about a repository. Each event fills the fields it has.
type Event struct {
	Action            string            `json:"action,omitzero"`
	Repository        Repo              `json:"repository"`
	Installation      Node              `json:"installation"`
	Sender            User              `json:"sender"`
	Changes           map[string]Change `json:"changes,omitzero"`
	Issue             *Issue            `json:"issue,omitzero"`
	Comment           any               `json:"comment,omitzero"`
	Label             *Label            `json:"label,omitzero"`
	Number            int               `json:"number,omitzero"`
	PullRequest       *Pull             `json:"pull_request,omitzero"`
	Before            string            `json:"before,omitzero"`
	After             string            `json:"after,omitzero"`
	Review            *Review           `json:"review,omitzero"`
	RequestedReviewer *User             `json:"requested_reviewer,omitzero"`
	RequestedTeam     *Team             `json:"requested_team,omitzero"`
	CheckRun          *CheckRun         `json:"check_run,omitzero"`
	CheckSuite        *CheckSuite       `json:"check_suite,omitzero"`
	RequestedAction   *RequestedAction  `json:"requested_action,omitzero"`
	*StatusEvent
}

// Change is the old value of an edited field.
type Change struct {
	From string `json:"from"`
	// Ref and SHA are set for a pull request's base.
	Ref *Change `json:"ref,omitzero"`
	SHA *Change `json:"sha,omitzero"`
}

// RequestedAction is the button that was clicked on a check run.
type RequestedAction struct {
	Identifier string `json:"identifier"`
}

// StatusEvent holds the fields of a status event.
type StatusEvent struct {
	Times
	ID          int64        `json:"id"`
	SHA         string       `json:"sha"`
	Name        string       `json:"name"`
	Context     string       `json:"context"`
	State       string       `json:"state"`
	Description Text         `json:"description"`
	TargetURL   Text         `json:"target_url"`
	Commit      Commit       `json:"commit"`
	Branches    []BranchName `json:"branches"`
}

// InstallationEvent is the payload of a webhook about the installation.
type InstallationEvent struct {
	Action       string       `json:"action"`
	Installation Installation `json:"installation"`
	Sender       User         `json:"sender"`
	Repositories []RepoName   `json:"repositories,omitzero"`
	*Selection
}

// Selection holds the fields of an installation_repositories event.
type Selection struct {
	RepositorySelection string     `json:"repository_selection"`
	RepositoriesAdded   []RepoName `json:"repositories_added"`
	RepositoriesRemoved []RepoName `json:"repositories_removed"`
	Requester           *User      `json:"requester"`
}
