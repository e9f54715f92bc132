package task

import (
	"path"
	"path/filepath"
	"strings"
	"time"
)

// Kind is what a task sets out to do.
type Kind string

// The kinds of task. Only a Change writes to a repository.
const (
	Change Kind = "change"
	Review Kind = "review"
	Plan   Kind = "plan"
	Ask    Kind = "ask"
)

// Source is the front door that a task came through.
type Source string

// The front doors.
const (
	FromGitHub Source = "github"
	FromCLI    Source = "cli"
	FromStudio Source = "studio"
	FromHub    Source = "hub"
	FromWatch  Source = "watch" // a review that was asked of the token's user
)

// Request is what a front door submits. It is frozen when the command is
// given: later edits on GitHub do not reach it.
type Request struct {
	Kind    Kind
	Source  Source
	Order   Order
	Subject Subject
	Targets []Location
	// Images are shown to the agent with the order.
	Images []Image
	// Level is the review level that was asked for by name, if one was.
	Level   string
	Choices Choices
	// Unique has the request refused if a task is doing the same work or has just done it.
	Unique bool
}

// Order is one authorised instruction.
type Order struct {
	// Key names the act that gave the order, such as one comment. An order
	// whose key has been seen is not carried out again.
	Key       string    `json:"key"`
	Text      string    `json:"text"`
	Requester string    `json:"requester,omitempty"`
	At        time.Time `json:"at"`
	// Verbatim marks text that was never shown as Markdown, so none of it was hidden.
	Verbatim bool `json:"verbatim,omitempty"`
	// Images counts the request's images, which are stored beside the task.
	Images int `json:"images,omitempty"`
	// Place is where the order was given, and where it is answered.
	Place Place `json:"place,omitzero"`
	// Comment is the comment that gave the order, if one did.
	Comment int64 `json:"comment,omitempty"`
	// Lines is the code that a review thread is about.
	Lines Lines `json:"lines,omitzero"`
	// ReviewID is the review whose inline comments belong to the order.
	ReviewID int64 `json:"review_id,omitempty"`
	// Reviewer is the stand-in whose review request is removed afterwards.
	Reviewer Reviewer `json:"reviewer,omitzero"`
	// Label is the label that gave the order. It is removed afterwards, so
	// that it can be applied again.
	Label string `json:"label,omitempty"`
}

// Place is a conversation on GitHub. The zero Place is nowhere.
type Place struct {
	Number int `json:"number"` // of an issue or a pull request
	// Thread is the first comment of a review thread, or 0 for the main conversation.
	Thread int64 `json:"thread,omitempty"`
}

// Lines is a range in a file of a pull request.
type Lines struct {
	Path  string `json:"path"`
	Start int    `json:"start,omitempty"`
	End   int    `json:"end,omitempty"`
	Hunk  string `json:"hunk,omitempty"`
}

// Reviewer is a user's login or a team's slug.
type Reviewer struct {
	User string `json:"user,omitempty"`
	Team string `json:"team,omitempty"`
}

// Subject is the issue or pull request as the commander saw it.
type Subject struct {
	Number int    `json:"number"`
	IsPull bool   `json:"is_pull,omitempty"`
	Title  string `json:"title"`
	Body   string `json:"body"` // raw Markdown, hidden text included
	Author string `json:"author"`
}

// Location is a repository to work in.
type Location struct {
	// GitHub is the repository's GitHub side. Without one, URL is any git
	// remote, and the task ends when its branch is pushed.
	GitHub Repo   `json:"github,omitzero"`
	URL    string `json:"url,omitempty"`
	// BaseBranch is empty for the repository's own choice.
	BaseBranch string `json:"base_branch,omitempty"`
	Subdir     string `json:"subdir,omitempty"`
	// Reuse asks for the work to be pushed to BaseBranch itself.
	Reuse bool `json:"reuse,omitempty"`
}

// WantsReuse reports whether the work belongs on BaseBranch itself, where that
// is allowed, and not on a new branch.
func (l Location) WantsReuse() bool {
	return l.BaseBranch != "" && (l.Reuse || strings.HasPrefix(l.BaseBranch, BranchPrefix))
}

// Reuses reports whether that is settled: the work is pushed to BaseBranch.
func (l Location) Reuses() bool { return l.BaseBranch != "" && l.Reuse }

// CleanSubdir returns a directory as a Location holds it, and whether it lies
// inside a repository.
func CleanSubdir(dir string) (_ string, ok bool) {
	if dir = path.Clean(strings.ReplaceAll(strings.TrimSpace(dir), `\`, "/")); dir == "." {
		return "", true
	}
	return dir, filepath.IsLocal(dir)
}

// OnGitHub reports whether the location has a GitHub side.
func (l Location) OnGitHub() bool { return l.GitHub != Repo{} }

// Repo is a repository on GitHub. Its ID outlives renames and transfers.
type Repo struct {
	ID            int64  `json:"id"`
	Installation  int64  `json:"installation"`
	Owner         string `json:"owner"`
	Name          string `json:"name"`
	DefaultBranch string `json:"default_branch"`
	Private       bool   `json:"private,omitempty"`
}

// FullName returns "owner/name".
func (r Repo) FullName() string { return r.Owner + "/" + r.Name }

// Receipt says what became of a request.
type Receipt struct {
	TaskID string
	// Joined is set when the order went to a task that was already at work.
	Joined bool
}

// Selector picks tasks. Every field that is set must match.
type Selector struct {
	ID           string
	Installation int64
	Repo         int64
	Number       int    // an issue or a pull request of Repo
	Head         string // the commit of Repo that the task is watching
	Kind         Kind
	Active       bool // only tasks that have not ended
}

// Signal is news about a repository. It is only a cue: a woken task reads the
// state of things from GitHub.
type Signal struct {
	Repo   int64
	Kind   SignalKind
	Number int    // of the issue or pull request, for all but news of checks
	Head   string // for news of checks
}

// SignalKind is what happened.
type SignalKind string

// The kinds of signal.
const (
	ChecksChanged SignalKind = "checks"
	CheckStarted  SignalKind = "check started" // which decides nothing
	PullChanged   SignalKind = "pull"          // pushed to, approved, retargeted, made ready
	IssueClosed   SignalKind = "issue closed"
	PullClosed    SignalKind = "closed"
	PullMerged    SignalKind = "merged"
)
