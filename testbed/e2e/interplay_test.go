package e2e_test

import (
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/traffic"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

// awaitButton waits until the App's finished check on a pull request shows a button.
func (s *story) awaitButton(pull *fakegithub.Pull, id string) (run *fakegithub.CheckRun) {
	s.t.Helper()
	s.await("the button "+id, func() bool {
		run = s.repo.BotCheckRun(pull.Head())
		state := run.State()
		return state.Conclusion != "" && len(state.Buttons) == 1 && state.Buttons[0].Identifier == id
	})
	return run
}

func TestButtonsAndOrdersWhileAMergeWaits(t *testing.T) {
	reviewer, author := model.Always(reports()...), inOrder(fixes(), addsFile("notes"))
	s := begin(t, scene{settings: mergeWanted, config: mergePermitted, script: func(turn model.Turn) []model.Step {
		if isReviewPass(turn) {
			return reviewer(turn)
		}
		return author(turn)
	}})
	s.repo.SetCI(sumJob())
	s.command("/agent fix this")
	pull := s.onlyPull()
	s.awaitComment(s.issue, "must approve its latest commit")

	for range 2 {
		s.awaitButton(pull, "stop").Click(s.maintainer, "stop")
		s.awaitComment(s.issue, "Stopped by maintainer.")
		stopped := s.awaitButton(pull, "retry")
		equal(t, "the stopped check", stopped.State().Conclusion, "cancelled")
		stopped.Rerun(s.maintainer)
		s.awaitComment(s.issue, "must approve its latest commit")
	}
	equal(t, "tasks", len(s.tasks()), 1)
	equal(t, "turns", len(s.turns()), 2)

	// The approval is all that the merge waits for, but it asks for more.
	pull.Review(s.maintainer, fakegithub.Approved, "/agent add notes")
	s.await("the second commit or a merge", func() bool { return len(pull.Commits()) == 2 || mergeMethodOf(pull) != "" })
	equal(t, "merges tried", s.GitHub.Traffic.Count(putsMerge), 0)
	pull.Review(s.maintainer, fakegithub.Approved, "")
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Done.**", "merged")
	equal(t, "the merged notes", pull.File("notes"), "notes\n")
}

func TestReviewDoesNotMergeUnderAChange(t *testing.T) {
	s := begin(t, scene{settings: mergeWanted, config: mergePermitted, script: func(turn model.Turn) []model.Step {
		if isReviewPass(turn) {
			return reports()
		}
		return []model.Step{model.Hold(nil)}
	}})
	pull := s.proposal()
	s.concludeTest(pull, "success")
	pull.Comment(s.maintainer, "/agent add notes")
	s.awaitTurns(1)
	pull.Comment(s.maintainer, "/agent review")
	s.awaitComment(pull.Issue, "Not merged. Another task is changing")
	equal(t, "merges tried", s.GitHub.Traffic.Count(putsMerge), 0)
	pull.Comment(s.maintainer, "/agent stop")
	s.awaitComment(pull.Issue, "Stopped by maintainer.")
}

func TestTurnThatChangesNothingIsNotPaidForAgainAfterAnOutage(t *testing.T) {
	gate := make(chan struct{})
	s := begin(t, scene{script: inOrder(fixes(), afterGate(gate, []model.Step{answers("unchanged", "", "It is right as it is.")}))})
	pull := s.fix()
	pull.Comment(s.maintainer, "/agent look again")
	s.awaitTurns(2)
	s.GitHub.Traffic.On(traffic.GitFetch).Fail(1, http.StatusBadGateway)
	close(gate)

	contains(t, "the status comment", s.awaitEnd(pull.Issue, 1), "Nothing was changed", "It is right as it is.")
	contains(t, "the log", s.Log(), `"step":"save","kind":"transient"`)
	equal(t, "turns", len(s.turns()), 2)
}

func TestStopDuringSetUpAndVerifyThenRetry(t *testing.T) {
	inSetUp, inVerify := fmt.Sprintf("601.%08d", os.Getpid()), fmt.Sprintf("602.%08d", os.Getpid())
	s := begin(t, scene{settings: fmt.Sprintf("verify: ['sleep %s']\n", inVerify)})
	halt := func(marker string) {
		t.Helper()
		s.until("the command", func() bool { return commandRuns(marker) })
		s.command("/agent stop")
		s.until("the command to die", func() bool { return !commandRuns(marker) })
		s.awaitComment(s.issue, "Stopped by maintainer.")
	}
	s.command("/agent fix this")
	halt(inVerify)
	s.command("/agent retry")
	s.awaitComment(s.issue, "`/agent stop` ends it")
	halt(inVerify)
	equal(t, "turns after a retry of the tests", len(s.turns()), 1)
	equal(t, "branches", len(s.repo.Branches()), 1)

	s.repo.Push(s.maintainer, "main", fakegithub.Commit{Message: "Set up", Files: fakegithub.Files{".github/moltenhub.yml": fmt.Sprintf("setup: ['sleep %s']\n", inSetUp)}})
	s.issue = s.repo.OpenIssue(s.maintainer, "Sum is wrong", "")
	s.command("/agent fix this")
	halt(inSetUp)
	s.command("/agent retry")
	s.awaitComment(s.issue, "`/agent stop` ends it")
	halt(inSetUp)
	equal(t, "turns after a stop in set-up", len(s.turns()), 1)
}
