package e2e_test

import (
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func TestRedChecksAreRepairedTogether(t *testing.T) {
	gate := make(chan struct{})
	s := begin(t, scene{script: inOrder(setsOperator("*"), afterGate(gate, setsOperator("+")))})
	s.repo.SetCI(sumJob(), fakegithub.Job{
		Name: "lint", Workflow: "Lint", Env: []string{"KEY=" + s.ModelKey},
		Run: `grep -qF '*' sum.sh || exit 0; seq 100000; echo "the key is $KEY"; echo "::error file=sum.sh,line=2::no stars, please"; exit 1`,
	})
	s.command("/agent fix this")
	s.awaitTurns(2)
	s.awaitComment(s.issue, "repairing the failed checks")
	close(gate)

	contains(t, "the status", s.awaitEnd(s.issue, 1), "**Done.**", "green (2 passed)", "Repairs: 1 of at most 3")
	pull, turns := s.onlyPull(), s.turns()
	equal(t, "sum.sh", pull.File("sum.sh"), fixedSum)
	equal(t, "commits", len(pull.Commits()), 2)
	equal(t, "turns", len(turns), 2)
	equal(t, "the repair resumes the conversation", turns[1].Resumed, true)
	contains(t, "the repair's prompt", turns[1].Prompt, "FAIL: 2 + 3 gave 6", "`sum.sh`, line 2", "no stars, please", "the key is")
	lacks(t, "the repair's prompt", turns[1].Prompt, s.ModelKey, "\n50000\n")
}

func TestRepairsAreBounded(t *testing.T) {
	s := begin(t, scene{
		settings: "checks: {repairs: 1}\n",
		script: inOrder(setsOperator("*"), setsOperator("/"),
			[]model.Step{answers("unchanged", "", "I see nothing wrong.")}, setsOperator("+")),
	})
	s.repo.SetCI(sumJob())
	s.command("/agent fix this")
	contains(t, "the status", s.awaitEnd(s.issue, 1), "**Failed.**", "still red after 1 of 1 repairs")
	pull := s.onlyPull()
	head := pull.Head()

	// Re-run renews the allowance, and an attempt that changes nothing ends it.
	s.awaitCheck(head, "moltenhub", "failure").Rerun(s.maintainer)
	s.awaitComment(s.issue, "a repair changed nothing. The agent said: I see nothing wrong.")
	equal(t, "head", pull.Head(), head)

	// A new order on the issue goes on with the same pull request, and knows what is wrong with it.
	s.command("/agent fix this")
	contains(t, "the second status", s.awaitEnd(s.issue, 2), "**Done.**", "green")
	equal(t, "sum.sh", s.onlyPull().File("sum.sh"), fixedSum)
	equal(t, "turns", len(s.turns()), 4)
	contains(t, "the last prompt", s.turns()[3].Prompt, "FAIL: 2 + 3 gave 0")
}

func TestBaseFailureIsNotRepaired(t *testing.T) {
	s := begin(t, scene{})
	s.repo.SetCI(sumJob(), fakegithub.Job{Name: "lint", Run: "test -f LICENSE", PullsOnly: true})
	s.repo.SetCheck("main", fakegithub.Check{Name: "lint"})
	s.command("/agent fix this")
	s.awaitComment(s.issue, "The base branch is still running the check that failed")

	s.repo.SetCheck("main", fakegithub.Check{Name: "lint", Conclusion: "failure"})
	contains(t, "the status", s.awaitEnd(s.issue, 1), "**Failed.**", "the base branch fails them too", "`lint`")
	equal(t, "turns", len(s.turns()), 1)
}

func TestCancelledJobIsRerunOnce(t *testing.T) {
	s := begin(t, scene{})
	s.repo.SetCI(sumJob())
	release := s.repo.HoldJobs()
	s.command("/agent fix this")
	head := s.onlyPull().Head()
	cancelled := s.repo.SetCheck(head, fakegithub.Check{Name: "test", Conclusion: "cancelled"})
	s.await("a re-run", func() bool { return s.repo.CheckRun(head, "test").ID != cancelled.ID })
	s.repo.SetCheck(head, fakegithub.Check{Name: "test", Conclusion: "cancelled"})
	contains(t, "the status", s.awaitEnd(s.issue, 1), "**Failed.**", "`test` was cancelled")

	s.command("/agent retry")
	s.await("a re-run", func() bool { return s.repo.CheckRun(head, "test").State().Conclusion == "" })
	release()
	lacks(t, "the status", s.awaitComment(s.issue, "**Done.**"), "Repairs")
	equal(t, "turns", len(s.turns()), 1)
}

func TestFlakyJobIsRerunAndNothingCommitted(t *testing.T) {
	s := begin(t, scene{script: inOrder(fixes(),
		[]model.Step{model.Shell("echo scratch > scratch"), answers("unrelated", "", "The runner hiccuped.")})})
	s.repo.SetCI(flakyJob())
	s.command("/agent fix this")
	contains(t, "the status", s.awaitEnd(s.issue, 1), "**Done.**", "green", "The runner hiccuped.")
	equal(t, "commits", commitsOf(s.onlyPull()), "Add instead of subtracting")
	equal(t, "turns", len(s.turns()), 2)
}

func TestPersonsPullIsRepairedOnlyOnRequest(t *testing.T) {
	s := begin(t, scene{script: inOrder(addsFile("NOTES"), setsOperator("*"), setsOperator("+"),
		[]model.Step{answers("unrelated", "", "It passes here.")})})
	s.repo.SetCI(sumJob())
	pull := s.repo.OpenPull(s.maintainer, fakegithub.PullOptions{Title: "Add a README", Files: fakegithub.Files{"README": "Sums.\n"}})
	s.awaitCheck(pull.Head(), "test", "failure")

	pull.Comment(s.maintainer, "/agent add notes")
	contains(t, "the status", s.awaitEnd(pull.Issue, 1), "The checks are red", "`/agent fix the build`")
	equal(t, "turns", len(s.turns()), 1)
	lacks(t, "the prompt", s.turns()[0].Prompt, "FAIL")

	pull.Comment(s.maintainer, "/agent fix the build")
	contains(t, "the status", s.awaitEnd(pull.Issue, 2), "**Done.**", "green", "Repairs: 1")
	contains(t, "the prompt", s.turns()[1].Prompt, "FAIL: 2 + 3 gave -1")
	equal(t, "files", strings.Join(s.repo.Paths(pull.Branch), " "), "NOTES README sum.sh test.sh")

	// The agent may call a failure flaky in its first answer, too.
	s.repo.SetCI(flakyJob())
	head := pull.Push(s.maintainer, fakegithub.Commit{Message: "Reword", Files: fakegithub.Files{"README": "It sums.\n"}})
	s.awaitCheck(head, "test", "failure")
	pull.Comment(s.maintainer, "/agent fix the build")
	contains(t, "the status", s.awaitEnd(pull.Issue, 3), "**Done.**", "green", "It passes here.")
	equal(t, "head", pull.Head(), head)
}

func TestCheckThatTurnsGreenWhileItsRepairQueuesGetsNone(t *testing.T) {
	gate := make(chan struct{})
	s := begin(t, scene{
		config: "tasks: {parallel: 1}\n",
		script: inOrder(fixes(), afterGate(gate, []model.Step{answers("unchanged", "", "Nothing to do.")})),
	})
	s.repo.SetCI(flakyJob())
	release := s.repo.HoldJobs()
	s.command("/agent fix this")
	head := s.onlyPull().Head()
	s.repo.OpenIssue(s.maintainer, "Another", "").Comment(s.maintainer, "/agent keep the worker busy")
	s.awaitTurns(2)

	release()
	s.until("the repair to queue", func() bool { return s.tasks()[1].Step == "repair" })
	outdated := time.After(time.Second / 2) // a repair that starts at once trusts the look before it
	s.repo.CheckRun(head, "test").Rerun(s.maintainer)
	s.awaitCheck(head, "test", "success")
	<-outdated
	close(gate)
	contains(t, "the status", s.awaitEnd(s.issue, 1), "**Done.**", "green")
	equal(t, "turns", len(s.turns()), 2)
}

func TestRepairWithoutItsConversationKnowsTheOrder(t *testing.T) {
	s := begin(t, scene{database: onSQLite, script: inOrder(edits("touch first", "Begin"), fixes())})
	s.repo.SetCI(fakegithub.Job{Name: "test", Run: "./test.sh", PullsOnly: true})
	s.repo.Protect("main", fakegithub.Protection{Checks: []string{"test"}})
	release := s.repo.HoldJobs()
	s.command("/agent make the sum add")
	s.awaitComment(s.issue, "**Waiting.**")
	id := s.tasks()[0].ID

	s.Kill()
	db, err := database.Open(t.Context(), "", s.DataDir)
	s.must(err)
	s.must(store.New(db).Write(t.Context(), func(tx store.Tx) error {
		return tx.PutArtifact(t.Context(), id, store.Conversation, []byte("damaged"))
	}))
	s.must(db.Close())
	s.start()
	release()

	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Done.**", "green")
	repair := s.turns()[1]
	equal(t, "resumed", repair.Resumed, false)
	contains(t, "the repair's prompt", repair.Prompt, "Sum subtracts", "make the sum add", "FAIL: 2 + 3")
}
