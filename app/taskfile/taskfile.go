// Package taskfile reads the JSON that describes a task, and makes a request
// of it.
//
// The command line, Studio and Molten Hub all take this format. [Parse] and
// [ParseStrict] check what can be checked offline. A [Resolver] then expands a
// library task, finds the repositories and the pull request, and refuses what
// only the admin may ask for.
package taskfile

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/moltenhub-app/moltenhub/runner/attachment"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// The limits on a task file.
const (
	MaxSize  = 16 << 20
	MaxRepos = 20
	maxNames = 100 // labels, or reviewers
)

// File is a task as its author wrote it, with the other spellings of a key
// folded into one field.
type File struct {
	Version string
	// Repos holds repo, repoUrl and repos.
	Repos           []string
	Prompt          string
	LibraryTaskName string
	BaseBranch      string
	TargetSubdir    string
	// ReuseBranch stands for requiresNonDefaultBranch too.
	ReuseBranch bool

	AgentHarness string
	AgentCommand string
	ResponseMode settings.Mode
	Images       []task.Image

	CommitMessage, PRTitle, PRBody string
	Labels                         []string
	// Reviewers holds githubHandle and reviewers.
	Reviewers []string

	Review *Review
}

// Review makes a task the review of one pull request.
type Review struct {
	PRNumber   int
	PRURL      string
	HeadBranch string

	Trigger                  string
	RequestedReviewer        string
	RequireRequestedReviewer bool
	// NotificationThreadID is accepted and not used.
	NotificationThreadID string

	Writeback   string
	AutoMerge   *bool
	MergeMethod string
}

const notification = "github-notification"

// normalized returns the file in its one spelling, or what is wrong with it.
func (f File) normalized() (File, error) {
	for _, text := range []*string{&f.Prompt, &f.LibraryTaskName, &f.AgentCommand, &f.CommitMessage, &f.PRTitle, &f.PRBody} {
		*text = strings.TrimSpace(strings.ReplaceAll(*text, "\r\n", "\n"))
	}
	var inside bool
	f.TargetSubdir, inside = task.CleanSubdir(f.TargetSubdir)
	// An empty list, unlike a missing one, overrides a library task's.
	if f.Labels != nil {
		f.Labels = append([]string{}, task.Names(f.Labels)...)
	}
	if f.Reviewers != nil {
		f.Reviewers = append([]string{}, task.Logins(f.Reviewers)...)
	}
	faults := []error{
		f.normalizeRepos(), branch("baseBranch", &f.BaseBranch),
		choose("version", &f.Version, "v1"), choose("agentHarness", &f.AgentHarness, "codex", "claude", "auggie"),
		must(f.Prompt != "" || f.LibraryTaskName != "" || f.Review != nil, "prompt is missing: say what the agent is to do, or give a libraryTaskName"),
		must(inside, "targetSubdir %.200q must be a relative path inside the repository", f.TargetSubdir),
		must(!strings.ContainsRune(f.CommitMessage, 0), "commitMessage must not hold a null character"),
		must(max(len(f.Labels), len(f.Reviewers)) <= maxNames, "a task takes at most %d labels and %[1]d reviewers", maxNames),
		attachment.Check(f.Images),
	}
	if f.ResponseMode != "" {
		mode, err := settings.ParseMode(string(f.ResponseMode))
		f.ResponseMode, faults = mode, append(faults, must(err == nil, "responseMode: %v", err))
	}
	if f.Review != nil {
		f.Review = new(*f.Review)
		faults = append(faults, f.Review.normalize())
	}
	return f, cmp.Or(faults...)
}

func (f *File) normalizeRepos() error {
	var repos []string
	for _, repo := range f.Repos {
		if repo = strings.TrimSpace(repo); repo == "" || slices.Contains(repos, repo) {
			continue
		}
		if err := cmp.Or(checkURL(repo), must(len(repos) < MaxRepos, "a task takes at most %d repositories", MaxRepos)); err != nil {
			return err
		}
		repos = append(repos, repo)
	}
	f.Repos = repos
	return must(len(repos) > 0 || f.Review != nil && f.Review.PRURL != "", "repo is missing: give a git URL or a path")
}

func (r *Review) normalize() error {
	r.PRURL, r.RequestedReviewer = strings.TrimSpace(r.PRURL), strings.TrimPrefix(strings.TrimSpace(r.RequestedReviewer), "@")
	return cmp.Or(
		branch("review.headBranch", &r.HeadBranch),
		choose("review.trigger", &r.Trigger, "hub", notification, "manual"),
		Writeback(&r.Writeback), MergeMethod(&r.MergeMethod),
		must(r.PRNumber >= 0, "review.prNumber must be more than zero"),
		must(r.PRURL == "" || pullURL.MatchString(r.PRURL), "review.prUrl must look like https://github.com/OWNER/NAME/pull/NUMBER"),
		must(r.PRNumber != 0 || r.PRURL != "" || r.HeadBranch != "", "review needs prNumber, prUrl or headBranch"),
		must(r.RequestedReviewer != "" || r.Trigger != notification && !r.RequireRequestedReviewer, "review.requestedReviewer is missing"),
	)
}

// Writeback checks a review's writeback, and puts it in lower case.
func Writeback(word *string) error { return choose("the writeback", word, "summary-comment", "off") }

// MergeMethod does the same for its merge method.
func MergeMethod(word *string) error {
	return choose("the merge method", word, "squash", "merge", "rebase")
}

func must(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// choose checks that a word, if one is given, is among the choices.
func choose(key string, word *string, choices ...string) error {
	*word = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(*word)), "_", "-")
	return must(*word == "" || slices.Contains(choices, *word), "%s must be %s, not %.60q", key, strings.Join(choices, " or "), *word)
}

func branch(key string, name *string) error {
	*name = strings.TrimPrefix(strings.TrimSpace(*name), "refs/heads/")
	bad := strings.ContainsFunc(*name, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) ||
		strings.ContainsAny(*name, `~^:?*[\`) || strings.Contains(*name, "..")
	return must(!bad, "%s %.200q is not the name of a branch", key, *name)
}

// checkURL refuses a URL whose password git would not take for one, and so
// might print. The errors do not quote it either.
func checkURL(repo string) error {
	if !strings.Contains(repo, "://") || strings.HasPrefix(repo, "file://") {
		return nil
	}
	u, err := url.Parse(repo)
	if err != nil {
		return errors.New("repo is not a valid URL; special characters in a password must be percent-encoded")
	}
	_, has := u.User.Password()
	return must(!has || u.Scheme == "http" || u.Scheme == "https", "repo may hold a password only in an http or https URL")
}
