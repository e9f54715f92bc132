package task

import (
	"regexp"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/settings"
)

// Target is a repository and how far the task has got in it.
type Target struct {
	Location
	Issue int  `json:"issue,omitempty"`
	Pull  Pull `json:"pull,omitzero"`

	// Trusted is the default branch's commit when the task was prepared.
	// Settings and the agent's instructions come from there.
	Trusted  string            `json:"trusted,omitempty"`
	Settings settings.Settings `json:"settings,omitzero"`
	// SetupFails is set once set-up has failed on Trusted, so that it is not
	// run again only to fill the cache.
	SetupFails bool `json:"setup_fails,omitempty"`

	// Base is the branch that the work is meant for.
	Base string `json:"base,omitempty"`
	// Branch is where the work is pushed. It is empty when the task may not
	// push there, as with a fork.
	Branch string `json:"branch,omitempty"`
	// Head is the published commit that the next piece of work builds on.
	Head string `json:"head,omitempty"`
	// Described is the agent's reply that the pull request's description holds.
	Described string `json:"described,omitempty"`
	// Pushes counts this task's pushes.
	Pushes int `json:"pushes,omitempty"`

	Work  Work  `json:"work,omitzero"`
	Guard Guard `json:"guard,omitzero"`
	Hold  Hold  `json:"hold,omitzero"`
	Proof Proof `json:"proof,omitzero"`
	Watch Watch `json:"watch,omitzero"`
	// Patch is the work as a comment shows it, when it could not be pushed and fits one.
	Patch string `json:"patch,omitempty"`

	Assets Assets `json:"assets,omitzero"`

	Repairs int `json:"repairs,omitempty"` // of failed checks
	Merges  int `json:"merges,omitempty"`  // of a conflicting base
}

// Pull is a target's pull request.
type Pull struct {
	Number int    `json:"number"`
	URL    string `json:"url,omitempty"`
	// Own is set when the App opened it.
	Own   bool      `json:"own,omitempty"`
	Fork  bool      `json:"fork,omitempty"`
	State PullState `json:"state,omitempty"`
}

// PullState is what became of a pull request.
type PullState string

// The states of a pull request.
const (
	Open   PullState = ""
	Merged PullState = "merged"
	Closed PullState = "closed"
)

// Work is edits that are saved and not yet published. Their objects are an
// artifact. There is at most one piece of work, and its parents are commits
// that the remote has, so any node can rebuild it.
type Work struct {
	Parents []string `json:"parents"`
	Tree    string   `json:"tree"`
	// At dates the commit, so that making it again gives the same SHA.
	At time.Time `json:"at"`
	// Signed is the commit that GitHub made of it, where signatures are required.
	Signed string `json:"signed,omitempty"`
	// Conflicts are the files that a merge left for the agent to resolve.
	Conflicts []string `json:"conflicts,omitempty"`
}

// Watch is what is known about the checks of a target's head.
type Watch struct {
	Since   time.Time      `json:"since"`
	Verdict checks.Verdict `json:"verdict,omitzero"`
	// Previous is the head before this one, until the checks that ran on it
	// have been read into Expected.
	Previous string   `json:"previous,omitempty"`
	Expected []string `json:"expected,omitempty"`
	// Complete is set when CI was seen to finish on that head.
	Complete bool `json:"complete,omitempty"`
	// Reran are the results that were re-run; each check gets one re-run.
	Reran []checks.Check `json:"reran,omitempty"`
	// BaseFails are the failed checks that the base branch fails too.
	BaseFails []string `json:"base_fails,omitempty"`
	// BaseHead is the base's commit whose result has been awaited since Blamed.
	BaseHead string    `json:"base_head,omitempty"`
	Blamed   time.Time `json:"blamed,omitzero"`
	// Conflicts is set from word that the head cannot be merged until the base is merged in.
	Conflicts bool `json:"conflicts,omitempty"`
}

// Faults returns the failed checks that the change itself has to answer for.
func (w *Watch) Faults() []checks.Check {
	if w.Verdict.Outcome != checks.Red {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(w.Verdict.Failed), func(c checks.Check) bool {
		return c.Infrastructure() || slices.Contains(w.BaseFails, c.Name)
	})
}

// WasRerun reports whether a check has had its re-run.
func (w *Watch) WasRerun(check checks.Check) bool {
	return slices.ContainsFunc(w.Reran, func(c checks.Check) bool { return c.Name == check.Name && c.Workflow == check.Workflow })
}

// HasWork reports whether the target holds edits that are not published.
func (t *Target) HasWork() bool { return t.Work.Tree != "" }

// HasPull reports whether the target has a pull request.
func (t *Target) HasPull() bool { return t.Pull.Number != 0 }

// HasOpenPull reports whether the target has a pull request that is not known to be closed.
func (t *Target) HasOpenPull() bool { return t.HasPull() && t.Pull.State == Open }

var login = regexp.MustCompile(`^((?i:https?)://)[^/]*@`)

// Name returns what people call the repository. It holds no credentials.
func (t *Target) Name() string {
	if t.OnGitHub() {
		return t.GitHub.FullName()
	}
	return login.ReplaceAllString(t.URL, "$1")
}

// Lease returns the commit that the branch must be at for a push to go ahead,
// or "" while the branch is still to be made.
func (t *Target) Lease() string {
	if t.Pushes == 0 && !t.HasPull() && !t.Reuses() {
		return ""
	}
	return t.Head
}

// MoveTo makes head the commit that is built on and watched.
func (t *Target) MoveTo(head string, now time.Time) {
	if head != t.Head {
		outcome := t.Watch.Verdict.Outcome
		t.Head, t.Watch = head, Watch{Since: now, Previous: t.Head, Complete: outcome == checks.Green || outcome == checks.Red}
	}
}
