package e2e_test

import (
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

func TestLongWaitForCI(t *testing.T) {
	s := begin(t, scene{config: onDisk + "tasks: {parallel: 1}\n"})
	s.repo.SetCI(sumJob(), fakegithub.Job{Name: "quick", Workflow: "Quick", Run: "true"})
	s.repo.RequireApproval()
	release := s.repo.HoldJobs("test")
	s.command("/agent fix this")

	s.awaitComment(s.issue, "Checks: waiting for approval")
	pull := s.onlyPull()
	s.repo.ApproveRuns()
	s.awaitCheck(pull.Head(), "quick", "success")
	s.awaitComment(s.issue, "Checks: running (`test`)")
	equal(t, "the App's check", s.repo.BotCheckRun(pull.Head()).State().Status, "in_progress")
	s.awaitNoCheckout()

	// The only worker is free for another task.
	other := s.repo.OpenIssue(s.maintainer, "Another", "")
	other.Comment(s.maintainer, "/agent fix this")
	s.awaitComment(other, "Checks: waiting for approval")

	s.Kill()
	s.start()
	release()
	status := s.awaitEnd(s.issue, 1)
	contains(t, "the status", status, "**Done.**", "green (2 passed)")
	lacks(t, "the status", status, "Repairs")
	equal(t, "the App's check", s.repo.BotCheckRun(pull.Head()).State().Conclusion, "success")
	equal(t, "turns", len(s.turns()), 2)

	// A merge ends the wait, whatever CI is doing.
	s.must(s.repo.Pulls()[1].Merge(s.maintainer))
	s.awaitComment(other, ", merged")
}

func TestPollCoversLostCheckEvents(t *testing.T) {
	s := begin(t, scene{config: "tasks: {poll: 100ms}\n"})
	s.repo.SetCI(sumJob())
	s.GitHub.Webhooks.Drop("check_run", "check_suite", "status")
	release := s.repo.HoldJobs()
	s.command("/agent fix this")
	s.awaitComment(s.issue, "Checks: running")

	s.await("a conditional request", func() bool {
		polls := s.GitHub.Traffic.Requests("GET /repos/*/*/commits/*/check-runs")
		return polls[len(polls)-1].Status == 304
	})
	release()
	contains(t, "the status", s.awaitEnd(s.issue, 1), "**Done.**", "green (1 passed)")
}

func TestOnlyRequiredChecksCount(t *testing.T) {
	for name, ruleset := range map[string]bool{"ruleset": true, "classic": false} {
		t.Run(name, func(t *testing.T) {
			s := begin(t, scene{})
			s.repo.Protect("main", fakegithub.Protection{Ruleset: ruleset, Checks: []string{"test", "outside", "moltenhub"}})
			s.repo.SetCI(sumJob(), fakegithub.Job{Name: "optional", Workflow: "Extra", Run: "false", PullsOnly: true})
			s.command("/agent fix this")
			head := s.onlyPull().Head()
			s.awaitCheck(head, "test", "success")
			s.awaitCheck(head, "optional", "failure")
			s.awaitComment(s.issue, "requires checks that have not started: `outside`")

			s.repo.SetStatus(head, fakegithub.Status{Context: "outside", State: "success"})
			contains(t, "the status", s.awaitEnd(s.issue, 1), "**Done.**", "green (2 passed)")
			equal(t, "turns", len(s.turns()), 1)
		})
	}
}

func TestRequiredCheckThatNeverStartsTimesOut(t *testing.T) {
	s := begin(t, scene{settings: "checks: {timeout: 300ms}\n"})
	s.repo.Protect("main", fakegithub.Protection{Checks: []string{"test"}})
	s.command("/agent fix this")
	status := s.awaitEnd(s.issue, 1)
	contains(t, "the status", status, "**Failed.**", "timed out (`test`)", "`checks.timeout`")
	lacks(t, "the status", status, "no CI", "Repairs")

	// A click is an order, and needs the same access as one.
	head := s.onlyPull().Head()
	check := s.awaitCheck(head, "moltenhub", "failure")
	s.repo.SetCheck(head, fakegithub.Check{Name: "test", Conclusion: "success"})
	check.Click(s.repo.Collaborator("reader", fakegithub.Read), "retry")
	s.awaitHandled("check_run.requested_action")
	equal(t, "after the reader's click", s.tasks()[0].Status, "failed")

	check.Click(s.maintainer, "retry")
	s.awaitComment(s.issue, "**Done.**")
	equal(t, "the App's check", s.repo.BotCheckRun(head).State().Conclusion, "success")
	equal(t, "turns", len(s.turns()), 1)
}

func TestOutdatedAndIgnoredFailuresGetNoRepair(t *testing.T) {
	s := begin(t, scene{settings: "checks: {ignore: [cover*]}\n"})
	s.repo.SetCI(flakyJob(),
		fakegithub.Job{Name: "slow", Workflow: "Slow", Run: "true", PullsOnly: true},
		fakegithub.Job{Name: "Coverage", Workflow: "Extra", Run: "false", PullsOnly: true})
	release := s.repo.HoldJobs("slow")
	s.command("/agent fix this")
	pull := s.onlyPull()
	older := pull.Head()
	s.awaitComment(s.issue, "Checks: running")

	head := pull.Push(s.maintainer, fakegithub.Commit{Message: "Add notes", Files: fakegithub.Files{"NOTES": "notes\n"}})
	s.awaitComment(s.issue, "at "+head[:7])
	s.repo.SetCheck(older, fakegithub.Check{Name: "slow", Workflow: "Slow", Conclusion: "failure"})
	s.awaitCheck(head, "test", "failure").Rerun(s.maintainer)
	s.awaitCheck(head, "test", "success")
	release()

	contains(t, "the status", s.awaitEnd(s.issue, 1), "**Done.**", "green (2 passed)")
	equal(t, "turns", len(s.turns()), 1)
	equal(t, "the App's check on the older commit", s.repo.BotCheckRun(older).State().Title, "Superseded")
}

func TestOneQuickGreenCheckIsNotTheVerdict(t *testing.T) {
	s := begin(t, scene{settings: "checks: {grace: 1h}\n", script: inOrder(fixes(), addsFile("NOTES"))})
	s.repo.SetCI(fakegithub.Job{Name: "quick", Run: "true"})
	s.awaitCheck("main", "quick", "success")
	release := s.repo.HoldJobs()
	s.command("/agent fix this")
	s.awaitComment(s.issue, "running (`quick`)")
	release()
	s.awaitComment(s.issue, "More checks may yet start.")

	pull := s.onlyPull()
	first := pull.Head()
	s.repo.SetStatus(first, fakegithub.Status{Context: "outside", State: "failure", Description: "NOTES is missing"})
	s.await("the repair", func() bool { return pull.Head() != first })
	contains(t, "the repair's prompt", s.turns()[1].Prompt, "`outside`", "NOTES is missing")

	// By now the task knows which checks there are, and needs no grace.
	s.repo.SetStatus(pull.Head(), fakegithub.Status{Context: "outside", State: "success"})
	contains(t, "the status", s.awaitEnd(s.issue, 1), "**Done.**", "green (2 passed)")
}

func TestIssueClosedByTheMergeEndsTheTaskWell(t *testing.T) {
	s := begin(t, scene{})
	s.repo.SetCI(fakegithub.Job{Name: "test", Run: "./test.sh", PullsOnly: true})
	defer s.repo.HoldJobs()()
	s.command("/agent fix this")
	s.awaitComment(s.issue, "running (`test`)")

	// Only the issue's event arrives.
	defer s.GitHub.Webhooks.Hold("pull_request")()
	s.must(s.onlyPull().Merge(s.maintainer))
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Done.**", "merged")
}
