package e2e_test

import (
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

// commentedSum is the broken sum with a remark on the line that every fix changes.
func commentedSum(remark string) fakegithub.Files {
	return fakegithub.Files{"sum.sh": strings.TrimSuffix(brokenSum, "\n") + " # " + remark + "\n"}
}

// resolves is a turn that needs markers in sum.sh, and replaces them with the fix.
func resolves() []model.Step {
	return edits(`grep -q '^<<<<<<<' sum.sh && printf '#!/bin/sh\necho $(($1 + $2))\n' > sum.sh`, "Resolve the conflict")
}

func (s *story) noMarkerWasPushed(pull *fakegithub.Pull) {
	s.t.Helper()
	for _, commit := range pull.Commits() {
		lacks(s.t, "sum.sh in "+commit.Message, s.repo.File(commit.SHA, "sum.sh"), "<<<<<<<", ">>>>>>>")
	}
}

func TestConflictBeforeCIStarts(t *testing.T) {
	gate := make(chan struct{})
	s := begin(t, scene{
		settings: "checks: {repairs: 0}\n",
		script:   inOrder(afterGate(gate, fixes()), []model.Step{answers("changed", "Resolve", "All done, honestly.")}, resolves()),
	})
	s.repo.SetCI(sumJob())
	s.command("/agent fix this")
	s.awaitTurns(1)
	s.repo.Push(s.maintainer, "main", fakegithub.Commit{Message: "Comment", Files: commentedSum("sum")})
	close(gate)

	status := s.awaitEnd(s.issue, 1)
	contains(t, "the status", status, "**Done.**", "green (1 passed)", "conflicted with `main`")
	lacks(t, "the status", status, "Repairs")
	pull := s.onlyPull()
	equal(t, "conflicts", pull.Conflicts(), false)
	contains(t, "commits", commitsOf(pull), "Merge main into ")
	contains(t, "the prompt", s.turns()[1].Prompt, "sum.sh", "conflict")
	s.noMarkerWasPushed(pull)
}

func TestMergesOfOtherPullsBringConflicts(t *testing.T) {
	s := begin(t, scene{config: onDisk, script: inOrder(fixes(), resolves())})
	s.repo.SetCI(sumJob())
	release := s.repo.HoldJobs()
	s.command("/agent fix this")
	s.awaitComment(s.issue, "Checks: running")
	pull := s.onlyPull()
	mergeOther := func(files fakegithub.Files) {
		s.must(s.repo.OpenPull(s.maintainer, fakegithub.PullOptions{Title: "Other work", Files: files}).Merge(s.maintainer))
		s.awaitHandled("pull_request.closed")
	}

	mergeOther(commentedSum("while the task waits"))
	s.await("the first resolution", func() bool { return !pull.Conflicts() })
	release()
	contains(t, "the status", s.awaitEnd(s.issue, 1), "**Done.**", "green")

	mergeOther(fakegithub.Files{"README": "No conflict.\n"})
	equal(t, "the task after a harmless merge", s.tasks()[0].Status, "done")

	mergeOther(commentedSum("after it has ended"))
	s.await("the second resolution", func() bool { return !pull.Conflicts() })
	s.awaitCheck(pull.Head(), "moltenhub", "success")
	equal(t, "turns", len(s.turns()), 3)
	s.noMarkerWasPushed(pull)

	s.must(pull.Merge(s.maintainer))
	s.awaitComment(s.issue, ", merged")
	equal(t, "the recorded state", s.tasks()[0].Repositories[0].PullState, "merged")
	s.awaitNoCheckout()
}

func TestPersonsConflictIsResolvedOnlyOnRequest(t *testing.T) {
	s := begin(t, scene{script: inOrder(addsFile("NOTES"), resolves())})
	s.repo.SetCI(sumJob())
	pull := s.repo.OpenPull(s.maintainer, fakegithub.PullOptions{Title: "Add", Files: fakegithub.Files{"sum.sh": fixedSum}})
	s.repo.Push(s.maintainer, "main", fakegithub.Commit{Message: "Comment", Files: commentedSum("sum")})

	pull.Comment(s.maintainer, "/agent add notes")
	status := s.awaitEnd(pull.Issue, 1)
	contains(t, "the status", status, "conflicts with its base", "`/agent resolve the conflicts`")
	lacks(t, "the status", status, "no CI")

	pull.Comment(s.maintainer, "/agent resolve the conflicts")
	contains(t, "the status", s.awaitEnd(pull.Issue, 2), "**Done.**", "green")
	equal(t, "conflicts", pull.Conflicts(), false)
	equal(t, "turns", len(s.turns()), 2)
}
