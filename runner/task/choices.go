package task

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/settings"
)

// Choices are what a request asks for beyond its order. An empty one leaves
// the matter to the repository's settings or to the agent.
type Choices struct {
	// Library names the library task that the order came from.
	Library string `json:"library,omitempty"`

	Harness string `json:"harness,omitempty"`
	// Command is the agent's executable. Only the admin may name one.
	Command string        `json:"command,omitempty"`
	Mode    settings.Mode `json:"mode,omitempty"`

	CommitMessage string   `json:"commit_message,omitempty"`
	PullTitle     string   `json:"pull_title,omitempty"`
	PullBody      string   `json:"pull_body,omitempty"`
	Labels        []string `json:"labels,omitempty"`
	Reviewers     []string `json:"reviewers,omitempty"`

	// Unposted keeps a review's findings off GitHub.
	Unposted bool `json:"unposted,omitempty"`
	// AutoMerge is a review's wish to merge. The operator's ceiling still holds.
	AutoMerge   *bool  `json:"auto_merge,omitempty"`
	MergeMethod string `json:"merge_method,omitempty"`
}

// Settings returns a repository's settings with the task's choices laid over
// them. Labels and reviewers are added to the repository's.
func (t *Task) Settings(s settings.Settings) settings.Settings {
	c := t.Choices
	s.Agent.Harness, s.Agent.ResponseMode = cmp.Or(c.Harness, s.Agent.Harness), cmp.Or(c.Mode, s.Agent.ResponseMode)
	s.PullRequest.Labels = Names(s.PullRequest.Labels, c.Labels)
	s.PullRequest.Reviewers = Names(s.PullRequest.Reviewers, c.Reviewers)
	s.Review.MergeMethod = cmp.Or(c.MergeMethod, s.Review.MergeMethod)
	if c.AutoMerge != nil {
		s.Review.AutoMerge = *c.AutoMerge
	}
	if len(t.Targets) > 1 { // one part of a change must not be merged without the rest
		s.Review.AutoMerge = false
	}
	return s
}

// Names merges lists of names that GitHub compares without regard to letter
// case. Blank ones and repeats are dropped.
func Names(lists ...[]string) []string {
	var names []string
	seen := map[string]bool{"": true}
	for _, name := range slices.Concat(lists...) {
		name = strings.TrimSpace(name)
		if key := strings.ToLower(name); !seen[key] {
			seen[key], names = true, append(names, name)
		}
	}
	return names
}

// Logins merges lists of reviewers as people write them: with or without an @,
// and "none" for nobody.
func Logins(lists ...[]string) []string {
	logins := slices.Concat(lists...)
	for i, login := range logins {
		logins[i] = strings.TrimPrefix(strings.TrimSpace(login), "@")
	}
	return slices.DeleteFunc(Names(logins), func(login string) bool { return strings.EqualFold(login, "none") })
}

// Fingerprint is the same for two requests that ask for the same work: in the
// same places, by the same agent, with the same order, images and reviewers.
// Who asks, when and through which door does not count.
func (r Request) Fingerprint() string {
	var places []string
	for _, l := range r.Targets {
		places = append(places, fmt.Sprintf("%d %q %q %q %t", l.GitHub.ID, l.URL, l.BaseBranch, l.Subdir, l.Reuse))
	}
	reviewers := strings.Fields(strings.ToLower(strings.Join(r.Choices.Reviewers, " ")))
	slices.Sort(places)
	slices.Sort(reviewers)
	sum := sha256.New()
	fmt.Fprintf(sum, "%s %d %q %q %q %q %q", r.Kind, r.Subject.Number, places, reviewers, r.Choices.Harness, r.Choices.Command, r.Order.Text)
	for _, image := range r.Images {
		fmt.Fprintf(sum, " %x", sha256.Sum256(image.Data))
	}
	return hex.EncodeToString(sum.Sum(nil))
}
