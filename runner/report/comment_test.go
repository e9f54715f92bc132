package report_test

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

var (
	asked    = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	finished = asked.Add(90 * time.Second)
	spent    = gateway.Usage{Input: 12_000, Output: 345}
)

// saying returns a task whose agent has said text, after a move.
func saying(kind task.Kind, text string, move task.Move) *task.Task {
	t := task.New("t1", task.Request{
		Kind: kind, Order: task.Order{Requester: "maintainer"}, Subject: task.Subject{Number: 7}, Targets: []task.Location{{}},
	}, asked)
	t.Heard, t.Reply, t.Result = 1, text, task.Result{Outcome: task.Changed, Title: text, Summary: text}
	return t.After(move, finished)
}

func TestCommentWording(t *testing.T) {
	t.Parallel()
	const footer = "\n\n<sub>Task t1 · 12,345 tokens · 1m30s</sub>"
	fail := new(task.Task).Setback(failure.New(failure.Agent, "It broke.", "Mend it."), finished)
	for want, state := range map[string]*task.Task{
		"**Working: making the change.**\n\n<sub>Task t1 · 2 commands · 12,345 tokens · `/agent stop` ends it</sub>": saying(task.Change, "", task.Go(task.StepAgent)),

		"**Failed.**\n\nIt broke.\n\n**Next step:** Mend it." + footer: saying(task.Change, "", fail),

		"**Nothing was changed.**\n\nAll is well." + footer: saying(task.Change, "All is well.", task.Finish(task.Unchanged, "")),

		"**Here is a plan.**\n\n1. Add.\n\nTo have it carried out, comment `/agent go ahead`." + footer: saying(task.Plan, "1. Add.", task.Finish(task.Answered, "")),
	} {
		if diff := cmp.Diff(want, report.Comment(report.View{Task: state, Usage: spent, Commands: 2})); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestPullRequestWording(t *testing.T) {
	t.Parallel()
	change := saying(task.Change, "bot: Add", task.Go(task.StepPublish))
	change.Result.Summary, change.Primary().Settings.PullRequest.TitlePrefix = "It adds.", "bot: "
	got := []string{report.PullTitle(change, change.Primary()), report.PullBody(change, change.Primary(), spent, finished)}
	want := []string{"bot: Add", "It adds.\n\nCloses #7\n\n<sub>Requested by @maintainer · 12,345 tokens · 1m30s</sub>"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestHugeAnswersStayWithinGitHubsLimits(t *testing.T) {
	t.Parallel()
	for _, unit := range []string{"é", "@a ", "<b>", "```\n", "`"} {
		huge := strings.Repeat(unit, 1<<20)
		fits := func(what, text string, limit int, end string) {
			if n := utf8.RuneCountInString(text); n > limit || !utf8.ValidString(text) || !strings.HasSuffix(text, end) {
				t.Errorf("%s of %q has %d characters and ends in %q", what, unit, n, text[max(0, len(text)-40):])
			}
		}
		for _, ending := range []task.Ending{task.Answered, task.Asked, task.Unchanged} {
			fits("the comment", report.Comment(report.View{Task: saying(task.Plan, huge, task.Finish(ending, ""))}), 65_000, "</sub>")
		}
		change := saying(task.Change, huge, task.Go(task.StepPublish))
		fits("the title", report.PullTitle(change, change.Primary()), 256, "")
		fits("the description", report.PullBody(change, change.Primary(), spent, finished), 65_000, "</sub>")
	}
}
