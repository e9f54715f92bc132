package e2e_test

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

// findsUntil is a reviewer that sees its last finding fixed and has one more,
// up to a last pass.
func findsUntil(last int) model.Script {
	return func(turn model.Turn) []model.Step {
		var parts []any
		if n := passOf(turn); n > 1 {
			parts = append(parts, ruled("fixed", n-1))
		}
		if n := passOf(turn); n <= last {
			parts = append(parts, nthFault(n))
		}
		return reports(parts...)
	}
}

func (s *story) cycleWas(pull *fakegithub.Pull, passes, repairs int) {
	s.t.Helper()
	equal(s.t, "passes", len(s.turnsThat(isReviewPass)), passes)
	equal(s.t, "reviews", len(pull.BotReviews()), passes)
	equal(s.t, "repairs", len(s.turnsThat(isFindingsRepair)), repairs)
	equal(s.t, "commits", len(pull.Commits()), repairs+1)
}

func TestOwnPullIsReviewedByLevel(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		level                    string
		faults, passes, repairs  int
		conclusion, whyItStopped string
	}{
		"off":        {`"off"`, 9, 0, 0, "success", ""},
		"low":        {"low", 9, 1, 1, "neutral", "Pass 1 is the last that the review level allows"},
		"medium":     {"medium", 9, 3, 3, "neutral", "Pass 3 is the last that the review level allows"},
		"early exit": {"high", 1, 2, 1, "success", "Pass 2 found nothing to change"},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t, scene{script: reviewedBy(findsUntil(c.faults)), settings: "review: {level: " + c.level + "}\n"})
			s.repo.SetCI(fakegithub.Job{Name: "test", Run: "./test.sh", PullsOnly: true})
			s.repo.Protect("main", fakegithub.Protection{Checks: []string{"test", "moltenhub"}})
			pull := s.fix()
			s.cycleWas(pull, c.passes, c.repairs)
			contains(t, "the status comment", s.awaitEnd(s.issue, 1), c.whyItStopped, "Checks: green")

			// The App's check is required, so no commit may be left with one that runs.
			equal(t, "the head's check", s.reviewCheck(pull.Head()), c.conclusion)
			commits := pull.Commits()
			for _, commit := range commits {
				if run := s.repo.BotCheckRun(commit.SHA); run != nil {
					equal(t, "an earlier check", run.State().Status, "completed")
				}
			}
			for i, review := range pull.BotReviews() {
				equal(t, "the reviewed commit", review.SHA, commits[len(commits)-1-i].SHA)
			}
			for i, thread := range pull.Threads() {
				equal(t, fmt.Sprintf("thread %d is resolved", i+1), thread.ResolvedBy() == s.GitHub.Bot, i+1 < c.passes)
			}
			for _, pass := range s.turnsThat(isReviewPass) {
				equal(t, "the reviewer has a past", pass.Resumed, false)
				contains(t, "the reviewer's prompt", pass.Prompt, "The checks on this commit: green", "2 + 3 gives -1.", "This is the summary of")
			}
			for _, repair := range s.turnsThat(isFindingsRepair) {
				equal(t, "the repair is the author's", repair.Resumed, true)
			}
		})
	}
}

func TestEndlessFindingsStopAtSixPassesAcrossARestart(t *testing.T) {
	var held atomic.Bool
	s := begin(t, scene{settings: "review: {level: high}\n", script: reviewedBy(func(turn model.Turn) []model.Step {
		if passOf(turn) == 4 && held.CompareAndSwap(false, true) {
			return []model.Step{model.Hold(nil)}
		}
		return findsUntil(99)(turn)
	})})
	s.command("/agent fix this")
	s.until("pass 4", held.Load)
	s.Kill()
	s.start()

	status, pull := s.awaitEnd(s.issue, 1), s.onlyPull()
	contains(t, "the status comment", status, "Pass 6 is the last", "Open at the last pass", "MH6", "Wrong for input 6")
	lacks(t, "the status comment", status, "no findings", "MH5")
	equal(t, "passes begun, one of them twice", len(s.turnsThat(isReviewPass)), 7)
	equal(t, "repairs", len(s.turnsThat(isFindingsRepair)), 6)
	equal(t, "reviews", len(pull.BotReviews()), 6)
	equal(t, "threads", len(pull.Threads()), 6)
	equal(t, "the check", s.reviewCheck(pull.Head()), "neutral")
}

func TestContraryFindingsGoToAPerson(t *testing.T) {
	quote, unquote := faultAt("sum.sh", 2, "Arguments need quoting"), faultAt("sum.sh", 2, "Old shells reject this syntax")
	s := begin(t, scene{settings: "review: {level: high}\n", script: reviewedBy(inOrder(
		reports(quote), reports(ruled("fixed", 1), unquote), reports(ruled("fixed", 2), quote),
	))})
	pull := s.fix()
	s.cycleWas(pull, 3, 2)
	contains(t, "the last review", pull.BotReviews()[2].Body, "Which should it be?", "1. Repair MH1", "keep the repair of MH2")
	status := s.awaitEnd(s.issue, 1)
	contains(t, "the status comment", status, "a person has to choose")
	lacks(t, "the status comment", status, "Which should it be?")
	equal(t, "threads", len(pull.Threads()), 2)
	equal(t, "the check", s.reviewCheck(pull.Head()), "failure")
}

func TestUndoneRepairIsNoticedWithoutTheReviewer(t *testing.T) {
	s := begin(t, scene{settings: "review: {level: high}\n", script: inOrder(
		fixes(),
		reports(faultAt("sum.sh", 2, "Leading zeros are read as octal")), edits(`sed -i '2c expr $1 + $2' sum.sh`, "Use expr"),
		reports(ruled("fixed", 1), faultAt("sum.sh", 2, "A sum of nothing exits with failure")), edits("git show HEAD~1:sum.sh > sum.sh", "Use the shell"),
		reports(ruled("fixed", 2)),
	)})
	pull := s.fix()
	s.cycleWas(pull, 3, 2)
	contains(t, "the last review", pull.BotReviews()[2].Body, "1. Repair MH1", "keep the repair of MH2")
}

func TestDeclinedFindingStaysOpenAndRedBaseIsNotRepaired(t *testing.T) {
	s := begin(t, scene{
		settings: "review: {level: high}\n",
		script:   inOrder(fixes(), reports(nthFault(1)), []model.Step{answers("unchanged", "", "That input cannot occur.")}),
	})
	s.repo.SetCI(fakegithub.Job{Name: "lint", Run: "false"})
	s.repo.Protect("main", fakegithub.Protection{Checks: []string{"lint"}})
	s.await("the base to fail", func() bool { return s.repo.CheckRun("main", "lint").State().Conclusion == "failure" })
	s.command("/agent fix this")
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "the base branch fails them too", "The repair changed nothing", "That input cannot occur.", "MH1")
	equal(t, "turns", len(s.turns()), 3)
	contains(t, "the reviewer's prompt", s.turns()[1].Prompt, "the base branch too fails `lint`")
	equal(t, "reviews", len(s.onlyPull().BotReviews()), 1)
}

func TestQueuedPassReadsTheNewestCommit(t *testing.T) {
	release := make(chan struct{})
	s := begin(t, scene{config: "tasks: {parallel: 1}\n", settings: "review: {level: low}\n", script: inOrder(
		fixes(), []model.Step{model.Hold(release), model.Answer(map[string]string{"answer": "Yes."})}, reports(),
	)})
	s.repo.Protect("main", fakegithub.Protection{Checks: []string{"test"}})
	s.command("/agent fix this")
	pull := s.onlyPull()
	s.command("/agent ask is the only worker busy?")
	s.until("the question to take the worker", func() bool { return len(s.turns()) == 2 })
	s.repo.SetCheck(pull.Head(), fakegithub.Check{Name: "test", Conclusion: "success"})
	s.until("the pass to queue", func() bool { return s.tasks()[1].Status == "queued" })

	head := pull.Push(s.maintainer, fakegithub.Commit{Message: "Add notes", Files: fakegithub.Files{"NOTES": "Adds.\n"}})
	s.repo.SetCheck(head, fakegithub.Check{Name: "test", Conclusion: "success"})
	close(release)
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "no findings")
	equal(t, "passes", len(s.turnsThat(isReviewPass)), 1)
	equal(t, "the reviewed commit", pull.BotReviews()[0].SHA, head)
}
