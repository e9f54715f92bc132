package report

import (
	"cmp"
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
	if chosen := t.Choices.CommitMessage; chosen != "" && target.Pushes == 0 {
		return markdown.Cut(chosen, maxSummary) + "\n"
	}
	return paragraphs(markdown.Line(t.Result.Title, maxTitle), markdown.Inert(t.Result.Summary, maxSummary)) + "\n"
}

// PullTitle returns the title of a new pull request.
func PullTitle(t *task.Task, target *task.Target) string {
	prefix := target.Settings.PullRequest.TitlePrefix
	return prefix + markdown.Line(strings.TrimPrefix(cmp.Or(t.Choices.PullTitle, t.Result.Title), prefix), maxTitle)
}

// PullBody returns the description of a new pull request.
func PullBody(t *task.Task, target *task.Target, usage gateway.Usage, now time.Time) string {
	var closes, asked, shown, related string
	if target.Issue != 0 {
		closes = fmt.Sprintf("Closes #%d", target.Issue)
	}
	if t.Requester() != "" {
		asked = "Requested by @" + t.Requester()
	}
	if pushed := target.Proof.Pushed; pushed != nil {
		shown = proofPart.around(Proof(pushed, target.Head))
	}
	if len(t.Targets) > 1 {
		related = relatedPart.around("")
	}
	// The requester wrote the first part, so its mentions and closing keywords stand.
	words := paragraphs(markdown.Cut(t.Choices.PullBody, maxSummary), markdown.Inert(t.Result.Summary, maxSummary))
	return paragraphs(unmarked(words), closes, related, shown, small(asked, tokens(usage), duration(now.Sub(t.CreatedAt))))
}

// Related returns the links from a target's pull request to the task's others.
// A public one does not name a private one.
func Related(t *task.Task, target *task.Target) string {
	var links []string
	for _, other := range t.Targets {
		if other != target && other.HasPull() && (target.GitHub.Private || !other.GitHub.Private) {
			links = append(links, "- "+other.Pull.URL)
		}
	}
	if len(links) == 0 || !target.HasPull() {
		return ""
	}
	return paragraphs("This change goes with:", strings.Join(links, "\n"))
}

// ReviewText returns a review with all its findings, for a reader off GitHub.
func ReviewText(p task.Passes) string {
	parts := []string{"Review: " + reviewVerdict(p) + ". " + p.Answer.Summary}
	for _, e := range p.Open {
		parts = append(parts, findingLine(e)+"\n"+e.Problem)
	}
	return paragraphs(parts...)
}

// A part of a description lies between two markers, and is the server's.
type part string

const (
	proofPart   part = "moltenhub-proof"
	relatedPart part = "moltenhub-related"
)

func (p part) start() string { return "<!-- " + string(p) + " -->" }
func (p part) end() string   { return "<!-- /" + string(p) + " -->" }

func (p part) around(text string) string { return paragraphs(p.start(), unmarked(text), p.end()) }

// unmarked spoils the markers in code that an agent or a test wrote.
func unmarked(text string) string {
	for _, p := range []part{proofPart, relatedPart} {
		text = strings.ReplaceAll(text, string(p)+" -->", string(p)+" ->")
	}
	return text
}

// replace returns a description with other text in this part, and whether that
// changes it. All else stays as people left it, and a part that someone removed
// stays away.
func (p part) replace(body, text string) (string, bool) {
	before, rest, _ := strings.Cut(body, p.start())
	old, after, found := strings.Cut(rest, p.end())
	text = "\n\n" + unmarked(text) + "\n\n"
	if !found || strings.ReplaceAll(old, "\r\n", "\n") == text {
		return body, false
	}
	return before + p.start() + text + p.end() + after, true
}

// ReplaceProof returns a description with another proof, and whether that changes it.
func ReplaceProof(body, proof string) (string, bool) { return proofPart.replace(body, proof) }

// ReplaceRelated does the same for the links that [Related] returns.
func ReplaceRelated(body, links string) (string, bool) { return relatedPart.replace(body, links) }
