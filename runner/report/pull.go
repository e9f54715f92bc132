package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

const maxTitle = 100

// CommitMessage returns the message for a target's work.
func CommitMessage(t *task.Task, target *task.Target) string {
	if len(target.Work.Parents) > 1 {
		return fmt.Sprintf("Merge %s into %s\n", target.Base, target.Branch)
	}
	return paragraphs(markdown.Line(t.Result.Title, maxTitle), markdown.Inert(t.Result.Summary, maxSummary)) + "\n"
}

// PullTitle returns the title of a new pull request.
func PullTitle(t *task.Task, target *task.Target) string {
	prefix := target.Settings.PullRequest.TitlePrefix
	return prefix + markdown.Line(strings.TrimPrefix(t.Result.Title, prefix), maxTitle)
}

// PullBody returns the description of a new pull request.
func PullBody(t *task.Task, target *task.Target, usage gateway.Usage, now time.Time) string {
	var closes, asked, shown string
	if target.Issue != 0 {
		closes = fmt.Sprintf("Closes #%d", target.Issue)
	}
	if t.Requester() != "" {
		asked = "Requested by @" + t.Requester()
	}
	if pushed := target.Proof.Pushed; pushed != nil {
		shown = paragraphs(proofStart, unmarked(Proof(pushed, target.Head)), proofEnd)
	}
	return paragraphs(unmarked(markdown.Inert(t.Result.Summary, maxSummary)), closes, shown, small(asked, tokens(usage), duration(now.Sub(t.CreatedAt))))
}

// Between these markers, a description is the server's.
const (
	proofMarker = "moltenhub-proof"
	proofStart  = "<!-- " + proofMarker + " -->"
	proofEnd    = "<!-- /" + proofMarker + " -->"
)

// unmarked spoils the markers in code that an agent or a test wrote.
func unmarked(text string) string {
	return strings.ReplaceAll(text, proofMarker+" -->", proofMarker+" ->")
}

// ReplaceProof returns a description with another proof section, and whether
// that changes it. All else stays as people left it, and a section that someone
// removed stays away.
func ReplaceProof(body, section string) (string, bool) {
	before, rest, _ := strings.Cut(body, proofStart)
	old, after, found := strings.Cut(rest, proofEnd)
	section = "\n\n" + unmarked(section) + "\n\n"
	if !found || strings.ReplaceAll(old, "\r\n", "\n") == section {
		return body, false
	}
	return before + proofStart + section + proofEnd + after, true
}
