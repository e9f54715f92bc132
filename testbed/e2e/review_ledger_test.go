package e2e_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

const postsReview = "POST /repos/*/*/pulls/*/reviews"

func TestLedgerOutlivesPushesRebasesAndRestarts(t *testing.T) {
	var (
		stays, mended = faultAt("list.txt", 10, "Entry is misspelt"), faultAt("notes.txt", 1, "Date is wrong")
		waived, stray = faultAt("list.txt", 30, "Price lacks a currency"), faultAt("test.sh", 2, "Negative numbers are untested")
		moved, again  = faultAt("list.txt", 12, "The entry is still misspelt"), faultAt("list.txt", 32, "Price lacks a currency")
	)
	s := begin(t, scene{repo: fakegithub.RepoOptions{Files: fakegithub.Files{"list.txt": numberedLines(40)}}, script: inOrder(
		reports(stays, mended, waived, stray),
		reports(ruled("fixed", 2), moved, again),
		reports(ruled("open", 1), stray),
	)})
	contributor := s.repo.Collaborator("contributor", fakegithub.Read)
	pull := s.repo.OpenPull(contributor, fakegithub.PullOptions{Title: "Update", Fork: true, Files: fakegithub.Files{
		"list.txt": numberedLines(40, 10, 30), "notes.txt": "1999\n",
	}})
	threads := s.askReview(pull, "/agent review").Threads
	if len(threads) != 3 {
		t.Fatalf("got %d threads, want 3", len(threads))
	}
	threads[0].Resolve(contributor)
	threads[2].Resolve(s.maintainer)

	const heading = "a new heading\n\n"
	base := s.repo.Push(s.maintainer, "main", fakegithub.Commit{Message: "Move on", Files: fakegithub.Files{"list.txt": heading + numberedLines(40), "other.txt": "x\n"}})
	pull.Push(contributor, fakegithub.Commit{Message: "Rebased", Parent: base, Files: fakegithub.Files{
		"list.txt": heading + numberedLines(40, 10, 30), "notes.txt": "2026\n",
	}})
	s.Kill()
	s.start()

	second := s.askReview(pull, "/agent review")
	_, focus, _ := strings.Cut(s.turns()[1].Prompt, "Concentrate on")
	focus, _, _ = strings.Cut(focus, "The checks on")
	contains(t, "what changed since", focus, "notes.txt")
	lacks(t, "what changed since", focus, "list.txt", "other.txt")
	contains(t, "the second prompt", s.turns()[1].Prompt, "MH3, dismissed")
	contains(t, "the second review", second.Body, "2 findings", "Still open", "MH1 (medium) `list.txt:12`", "1 finding fixed")
	lacks(t, "the second review", second.Body, "currency", "What must change", "The problem:")
	equal(t, "who resolved the fixed thread", threads[1].ResolvedBy(), s.GitHub.Bot)

	// Nothing has changed, so one pass is enough even at the highest level.
	threads[1].Unresolve()
	third := s.askReview(pull, "/agent review high dismiss MH4, MH9")
	contains(t, "the third review", third.Body, "1 finding", "Pass 1 neither added nor refuted")
	lacks(t, "the third review", third.Body, "MH4")
	contains(t, "the status comment", s.awaitEnd(pull.Issue, 3), "no finding `MH9`")
	equal(t, "passes", len(s.turns()), 3)
	equal(t, "threads", len(pull.Threads()), 3)
	equal(t, "who resolved the reopened thread", threads[1].ResolvedBy(), nil)
}

func TestCutOffReviewNeitherLosesNorRepeatsFindings(t *testing.T) {
	s := begin(t, scene{script: model.Always(reports(nthFault(1))...)})
	stopAt := func(pull *fakegithub.Pull, reached func() bool) {
		pull.Comment(s.maintainer, "/agent review")
		s.await("the review to be sent", reached)
		pull.Comment(s.maintainer, "/agent stop")
		contains(t, "the status comment", s.awaitEnd(pull.Issue, 1), "**Stopped.**")
	}

	lost, before := s.proposal(), s.GitHub.Traffic.On(postsReview).PauseBefore()
	stopAt(lost, before.Reached)
	before.Abort()
	equal(t, "inline comments after a lost review", len(s.askReview(lost, "/agent review").Threads), 1)

	landed, after := s.proposal(), s.GitHub.Traffic.On(postsReview).PauseAfter()
	stopAt(landed, after.Reached)
	after.Abort()
	equal(t, "inline comments after an unconfirmed review", len(s.askReview(landed, "/agent review").Threads), 0)

	refused := s.proposal()
	s.GitHub.Traffic.On(postsReview).Answer(1, http.StatusForbidden, nil, "Resource not accessible by integration")
	contains(t, "the status comment", s.reviewAfter(refused, func() { refused.Comment(s.maintainer, "/agent review") }), "**Failed.**")
	equal(t, "inline comments after a refused review", len(s.askReview(refused, "/agent review").Threads), 1)

	crashed, gate := s.proposal(), s.GitHub.Traffic.On(postsReview).PauseAfter()
	passes := len(s.turns())
	crashed.Comment(s.maintainer, "/agent review")
	s.await("the review to be sent", gate.Reached)
	s.Kill()
	gate.Abort()
	s.start()
	contains(t, "the status comment", s.awaitEnd(crashed.Issue, 1), "**Reviewed.**")
	equal(t, "reviews after a crash", len(crashed.BotReviews()), 1)
	equal(t, "passes for them", len(s.turns())-passes, 1)
}

func TestReviewsSideBySidePostAFindingOnce(t *testing.T) {
	s := begin(t, scene{script: model.Always(reports(nthFault(1))...)})
	pull, gate := s.proposal(), s.GitHub.Traffic.On(postsReview).PauseBefore()
	pull.Comment(s.maintainer, "/agent review")
	s.await("the first review to be sent", gate.Reached)
	s.awaitComment(pull.Issue, "/agent stop")
	contains(t, "the second review", s.askReview(pull, "/agent review").Body, "Still open", "MH1")
	gate.Release()
	s.awaitEnd(pull.Issue, 1)
	equal(t, "threads", len(pull.Threads()), 1)
}

func TestHeadMovesDuringAReview(t *testing.T) {
	t.Parallel()
	for name, parent := range map[string]string{"push": "", "force push": "main"} {
		t.Run(name, func(t *testing.T) {
			release := make(chan struct{})
			s := begin(t, scene{script: model.Always(reports(model.Hold(release), nthFault(1))...)})
			pull := s.proposal()
			read := pull.Head()
			pull.Comment(s.maintainer, "/agent review")
			s.until("the pass", func() bool { return len(s.turns()) == 1 })
			head := pull.Push(s.maintainer, fakegithub.Commit{Message: "Rework", Parent: parent, Files: fakegithub.Files{"sum.sh": "#!/bin/sh\n\n\n\n\n\nexpr $1 + $2\n"}})
			close(release)

			contains(t, "the status comment", s.awaitEnd(pull.Issue, 1), "**Reviewed.**")
			review := pull.BotReviews()[0]
			contains(t, "the review", review.Body, "a review of "+read[:7], "moved on to "+head[:7], "Wrong for input 1")
			equal(t, "it is on the commit that was read", review.SHA == read, parent == "")
			equal(t, "it is inline", len(review.Threads) == 1, parent == "")
			equal(t, "the check of the unread head", s.reviewCheck(head), "")
		})
	}
}

func TestFindingIsRepairedFromItsThread(t *testing.T) {
	s := begin(t, scene{script: inOrder(reports(nthFault(1)), edits("echo '# checked' >> sum.sh", "Check the input"))})
	s.repo.Protect("main", fakegithub.Protection{Checks: []string{"moltenhub"}})
	pull := s.proposal()
	reviewed := pull.Head()
	s.askReview(pull, "/agent review").Threads[0].Reply(s.maintainer, "/agent fix this")
	s.await("a concluded check on a new head", func() bool { return pull.Head() != reviewed && s.reviewCheck(pull.Head()) != "" })
	contains(t, "the author's prompt", s.turns()[1].Prompt, "Wrong for input 1")
	s.must(pull.Merge(s.maintainer))
}
