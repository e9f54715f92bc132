package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/secrets"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

const (
	// MaxWithheld is the largest patch of protected files that a comment holds.
	MaxWithheld = 16 << 10

	// ReleaseButton identifies the button that lets CI run on a held commit.
	ReleaseButton = "release"
	// ActionRequired is the conclusion of the App's check on a held commit.
	ActionRequired = "action_required"
)

// Leaks lists where secrets were found.
func Leaks(leaks []secrets.Leak) string {
	return strings.Join(some(leaks, maxListed, func(leak secrets.Leak) string {
		if leak.Line == 0 {
			return fmt.Sprintf("%s (%s)", code(leak.Path), leak.Rule)
		}
		return fmt.Sprintf("%s line %d (%s)", code(leak.Path), leak.Line, leak.Rule)
	}), ", ")
}

// withheld offers the edits that were kept out of the pushes.
func withheld(t *task.Task) string {
	var parts []string
	for _, target := range t.Targets {
		guard := target.Guard
		if len(guard.Withheld) == 0 {
			continue
		}
		why := "The operator protects these paths (`limits.protected_paths`)."
		if guard.NoWorkflows {
			why = "The App lacks the Workflows permission, and never pushes what is in `limits.protected_paths`."
		}
		if len(t.Targets) > 1 {
			why = "They belong to " + code(target.Name()) + ". " + why
		}
		heading := fmt.Sprintf("**Not pushed:** %s. %s", Names(guard.Withheld), why)
		if guard.Patch == "" {
			parts = append(parts, heading+" "+patchElsewhere(t))
		} else {
			parts = append(parts, heading+" Read the patch before you apply it. "+guard.Patch)
		}
	}
	return paragraphs(parts...)
}

var (
	skipMarker  = regexp.MustCompile(`(?i)\[((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\]`)
	skipTrailer = regexp.MustCompile(`(?im)^skip-checks:`)
)

// ForCI returns a commit message that makes CI skip the commit if it is held,
// and never otherwise. Some services read only the start of a message.
func ForCI(message string, held bool) string {
	message = skipTrailer.ReplaceAllString(skipMarker.ReplaceAllString(message, "($1)"), "skip checks:")
	if !held {
		return message
	}
	subject, body, _ := strings.Cut(message, "\n")
	return subject + " [skip ci]\n" + body
}

// ReleaseMessage returns the message of the empty commit that starts CI.
func ReleaseMessage(hold task.Hold) string {
	return fmt.Sprintf("Run CI on %s\n\nReleased by %s. No file changes.\n\n"+
		"When squashing, delete the skip markers from the message, or CI will skip the base branch too.\n", short(hold.Commit), hold.ReleasedBy)
}

// ReleaseCommand returns the comment that releases a commit, as code.
func ReleaseCommand(commit string) string { return fmt.Sprintf("`/agent release %.12s`", commit) }

// Held says why CI has not run on a target's head, and how to let it.
func Held(t *task.Task, target *task.Target) string {
	return fmt.Sprintf("CI is held on %s, because it would run with the repository's secrets and the request includes text by %s, who has no write access (`limits.hold_ci`). "+
		"Read [the diff](%s/files), then click **Release CI** on the App's check or comment %s.",
		short(target.Head), code(t.Outsider), target.Pull.URL, ReleaseCommand(target.Head))
}

// heldCheck is completed although the task is not, since only then does GitHub show buttons.
func heldCheck(v View) github.CheckRun {
	return github.CheckRun{
		Status: "completed", Conclusion: ActionRequired, Title: "CI is held until a writer releases it", Summary: Comment(v),
		Buttons: []github.Button{
			{ID: ReleaseButton, Label: "Release CI", Description: "I have read the diff: run CI on it"},
			{ID: StopButton, Label: "Stop", Description: "End the task and keep its work"},
		},
	}
}
