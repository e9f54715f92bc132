package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/traffic"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func TestRenameOnTheBaseCarriesNoEditIntoAProtectedFile(t *testing.T) {
	const draft, workflow = "name: CI\non: push\njobs: {}\n", ".github/workflows/ci.yml"
	gate := make(chan struct{})
	s := begin(t, scene{
		repo:   fakegithub.RepoOptions{Files: fakegithub.Files{"draft.yml": draft}},
		script: inOrder(afterGate(gate, edits(fixSum+" && echo '# mine' >> draft.yml", "Add")), resolves()),
	})
	s.command("/agent fix this")
	s.awaitTurns(1)
	files := commentedSum("sum")
	files[workflow] = draft
	s.repo.Push(s.maintainer, "main", fakegithub.Commit{Message: "Turn CI on", Files: files, Delete: []string{"draft.yml"}})
	close(gate)

	contains(t, "the status", s.awaitEnd(s.issue, 1), "would move an edit into `"+workflow+"`", "Merge the base branch by hand")
	equal(t, "commits", len(s.onlyPull().Commits()), 1)
}

func TestRepositoryThatIsMadePublicMeanwhileHoldsCI(t *testing.T) {
	gate := make(chan struct{})
	s := begin(t, scene{script: inOrder(afterGate(gate, fixes()))})
	s.repo.SetCI(sumJob())
	s.repo.OpenIssue(s.repo.Collaborator("reader", fakegithub.Read), "Sum is wrong", "2 + 3 gives -1.").Comment(s.maintainer, "/agent fix this")
	s.awaitTurns(1)
	s.repo.MakePublic()
	close(gate)
	s.awaitHold(s.onlyPull(), 1)
}

func TestFindingsRepairThatIsTakenBackEndsTheLoopAloud(t *testing.T) {
	s := begin(t, scene{
		settings: "review: {level: medium}\nverify: [test ! -e stray]\n",
		script: inOrder(fixes(), reports(nthFault(1)), edits("touch stray", "Repair the finding"),
			[]model.Step{model.Shell("rm stray"), answers("unchanged", "", "The test forbids it.")}),
	})
	s.command("/agent fix this")
	contains(t, "the status", s.awaitEnd(s.issue, 1), "The repair changed nothing", "The test forbids it.")
	equal(t, "commits", len(s.onlyPull().Commits()), 1)
}

func TestOrderThatJoinsWhileAPushFails(t *testing.T) {
	t.Parallel()
	for _, arrives := range []bool{false, true} {
		t.Run(fmt.Sprint("the push arrives: ", arrives), func(t *testing.T) {
			s := begin(t, scene{script: inOrder(fixes(), addsFile("notes"))})
			outage, commits := s.GitHub.Traffic.On(traffic.GitPush), 1
			if arrives {
				outage.ApplyThenDrop(traffic.Always)
				commits = 2
			} else {
				outage.Fail(traffic.Always, http.StatusBadGateway)
			}
			s.command("/agent fix this")
			s.until("the setback", func() bool { return strings.Contains(s.Log(), `"step":"publish","kind":"transient"`) })
			// The outage ends only once the order has joined.
			look := s.GitHub.Traffic.On(traffic.GitFetch).PauseBefore()
			s.command("/agent add notes")
			s.await("a look at the branch", look.Reached)
			s.awaitInbox()
			outage.Lift()
			look.Release()

			s.awaitComment(s.issue, "**Done.**")
			pull := s.onlyPull()
			equal(t, "commits", len(pull.Commits()), commits)
			equal(t, "the files", pull.File("sum.sh")+pull.File("notes"), fixedSum+"notes\n")
			equal(t, "branches", len(s.repo.Branches()), 2)
		})
	}
}
