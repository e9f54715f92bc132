package report_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/review"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// postLimit is GitHub's, less a marker.
const postLimit = 65_400

func TestAFullCommentLeavesOutWholeParts(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("word ", 1<<16)
	work, protected := report.Patch(strings.Repeat("+w\n", report.MaxPatch/3)), report.Patch(strings.Repeat("+p\r\n", report.MaxWithheld/4))
	offered := saying(task.Change, long, task.Finish(task.Offered, ""))
	target := offered.Primary()
	target.Work.Tree, target.Patch = "tree", work
	target.Guard = task.Guard{Withheld: slices.Repeat([]string{long}, 20), Patch: protected}
	answered := saying(task.Ask, long, task.Finish(task.Answered, ""))
	failed := saying(task.Change, long, new(task.Task).Setback(failure.New(failure.Agent, long, "Mend it."), finished))

	for name, c := range map[string]struct {
		task *task.Task
		want []string
	}{
		"two patches": {offered, []string{work, "/api/tasks/t1/patch", "more"}},
		"an answer":   {answered, []string{long[:50<<10], "Note 0", "and 9 more"}},
		"a failure":   {failed, []string{"Mend it.", "Note 9"}},
	} {
		for n := range 10 {
			c.task.Warn(fmt.Sprintf("Note %d %s", n, long))
		}
		got := report.Comment(report.View{Task: c.task})
		if len(got) > postLimit || !strings.HasSuffix(got, "</sub>") {
			t.Errorf("%s: %d bytes, ending in %q", name, len(got), got[len(got)-40:])
		}
		for _, part := range c.want {
			if !strings.Contains(got, part) {
				t.Errorf("%s: the comment lacks %.40q", name, part)
			}
		}
	}
	if target.Guard.Patch != protected {
		t.Error("wording a comment changed the task")
	}
}

func TestNotesAndCausesAreInert(t *testing.T) {
	t.Parallel()
	const live = "It printed:\n  ```text\n  10%\r@acme/everyone\n  /deploy now\n  <!-- moltenhub:key -->\n  ```"
	failed := saying(task.Change, "", new(task.Task).Setback(failure.New(failure.User, "Ask @acme/all.", "Use `/agent retry`."), finished))
	failed.Warn(live)
	for _, text := range []string{report.Comment(report.View{Task: failed}), report.Status([]*task.Task{failed})} {
		for _, part := range []string{"\r", "@acme/all", "/deploy", "<!--"} {
			if strings.Contains(text, part) {
				t.Errorf("%q is live in:\n%s", part, text)
			}
		}
	}
}

func TestAFullReviewNamesEveryFinding(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("word ", 1<<12)
	var all []review.Entry
	for n := range 2 * review.MaxPosted {
		all = append(all, review.Entry{Finding: review.Finding{
			ID: fmt.Sprint("MH", n), Severity: review.Low, Path: long, Line: 1, Title: long, Problem: long, Evidence: long, Replacement: "x",
		}})
	}
	fresh, many := all[:review.MaxPosted], slices.Repeat([]string{long}, 30)
	passes := task.Passes{Open: all, Answer: review.Answer{Summary: long, Good: many, Unread: many}}
	got := report.ReviewBody(report.Review{Passes: passes, Fresh: fresh, Strays: fresh})
	if len(got) > postLimit {
		t.Errorf("the review has %d bytes", len(got))
	}
	for _, e := range fresh {
		if !strings.Contains(got, "**"+e.ID+" ") {
			t.Errorf("the review lacks %s", e.ID)
		}
	}
}
