package e2e_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

// finding is a part of the reviewer's answer, spelled out as the schema has it.
type finding struct {
	ID          *string `json:"id"`
	Severity    string  `json:"severity"`
	Path        string  `json:"path"`
	StartLine   int     `json:"start_line"`
	Line        int     `json:"line"`
	Title       string  `json:"title"`
	Problem     string  `json:"problem"`
	Evidence    string  `json:"evidence"`
	Replacement string  `json:"replacement"`
	Reverses    *string `json:"reverses"`
}

type ruling struct {
	ID     string `json:"id"`
	State  string `json:"state"`
	Reason string `json:"reason"`
}

func faultAt(path string, line int, title string) finding {
	return finding{Severity: "medium", Path: path, Line: line, Title: title, Problem: "The problem: " + title + ".", Evidence: "A run showed it."}
}

// nthFault is unlike every other one.
func nthFault(n int) finding { return faultAt("sum.sh", 2, fmt.Sprint("Wrong for input ", n)) }

func ruled(state string, n int) ruling {
	return ruling{fmt.Sprint("MH", n), state, "The code says so."}
}

// reports is a review pass with these findings and rulings.
func reports(parts ...any) []model.Step {
	answer := struct {
		Verdict  string    `json:"verdict"`
		Summary  string    `json:"summary"`
		Good     []string  `json:"good"`
		Unread   []string  `json:"unread"`
		Findings []finding `json:"findings"`
		Earlier  []ruling  `json:"earlier"`
	}{"clean", "The reviewer's summary.", []string{"It is small."}, []string{}, []finding{}, []ruling{}}
	var steps []model.Step
	for _, part := range parts {
		switch part := part.(type) {
		case model.Step:
			steps = append(steps, part)
		case finding:
			answer.Verdict, answer.Findings = "findings", append(answer.Findings, part)
		case ruling:
			if answer.Earlier = append(answer.Earlier, part); part.State == "open" {
				answer.Verdict = "findings"
			}
		}
	}
	return append(steps, model.Answer(answer))
}

func isReviewPass(turn model.Turn) bool { return strings.Contains(turn.Schema, `"verdict"`) }

func isFindingsRepair(turn model.Turn) bool {
	return strings.Contains(turn.Prompt, "A reviewer has read your pull request")
}

// reviewedBy is a script whose author fixes the sum and touches it for each repair.
func reviewedBy(reviewer model.Script) model.Script {
	return func(turn model.Turn) []model.Step {
		switch {
		case isReviewPass(turn):
			return reviewer(turn)
		case isFindingsRepair(turn):
			return edits("echo '# repaired' >> sum.sh", "Repair the finding")
		}
		return fixes()
	}
}

// proposal opens the maintainer's own fix of the sum.
func (s *story) proposal() *fakegithub.Pull {
	return s.repo.OpenPull(s.maintainer, fakegithub.PullOptions{Title: "Add", Body: "Fixes #1", Files: fakegithub.Files{"sum.sh": fixedSum}})
}

// reviewAfter does what should start a task on a pull request, and returns the
// task's last status comment.
func (s *story) reviewAfter(pull *fakegithub.Pull, trigger func()) string {
	s.t.Helper()
	n := len(pull.BotComments()) + 1
	trigger()
	return s.awaitEnd(pull.Issue, n)
}

// askReview gives a command and returns the one review that it leads to.
func (s *story) askReview(pull *fakegithub.Pull, command string) *fakegithub.Review {
	s.t.Helper()
	before := len(pull.BotReviews())
	status := s.reviewAfter(pull, func() { pull.Comment(s.maintainer, command) })
	reviews := pull.BotReviews()
	if len(reviews) != before+1 {
		s.t.Fatalf("%q made %d reviews, want 1:\n%s", command, len(reviews)-before, status)
	}
	equal(s.t, "the review's verdict", reviews[before].Verdict, fakegithub.Commented)
	return reviews[before]
}

func (s *story) reviewCheck(sha string) string { return s.repo.BotCheckRun(sha).State().Conclusion }

func numberedLines(n int, changed ...int) string {
	var text strings.Builder
	for i := 1; i <= n; i++ {
		if fmt.Fprint(&text, "line ", i); slices.Contains(changed, i) {
			text.WriteString(" changed")
		}
		text.WriteString("\n")
	}
	return text.String()
}

var reviewPassNumber = regexp.MustCompile(`This is pass (\d+)\.`)

func passOf(turn model.Turn) int {
	n, _ := strconv.Atoi(reviewPassNumber.FindStringSubmatch(turn.Prompt)[1])
	return n
}
