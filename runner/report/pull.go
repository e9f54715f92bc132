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
	var closes, asked string
	if target.Issue != 0 {
		closes = fmt.Sprintf("Closes #%d", target.Issue)
	}
	if t.Requester() != "" {
		asked = "Requested by @" + t.Requester()
	}
	return paragraphs(markdown.Inert(t.Result.Summary, maxSummary), closes, small(asked, tokens(usage), duration(now.Sub(t.CreatedAt))))
}
