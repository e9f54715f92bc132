package e2e_test

import (
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

// awaitHold waits until the App asks for the release of a pull request's nth
// commit, and returns its check.
func (s *story) awaitHold(pull *fakegithub.Pull, n int) *fakegithub.CheckRun {
	s.t.Helper()
	s.await("a push", func() bool { return len(pull.Commits()) == n })
	head := pull.Head()
	check := s.awaitCheck(head, "moltenhub", "action_required")
	contains(s.t, "the check", check.State().Summary, "CI is held", "`reader`", "/agent release "+head[:12])
	lacks(s.t, "the check", check.State().Summary, "no CI", "green")
	if s.repo.CheckRun(head, "test") != nil {
		s.t.Error("CI ran on a held commit")
	}
	return check
}

func TestOutsidersTextHoldsCIUntilAWriterReleasesIt(t *testing.T) {
	s := begin(t, scene{
		script: inOrder(setsOperator("*"), setsOperator("+"), addsFile("notes")),
		config: "tasks: {parallel: 1}", repo: fakegithub.RepoOptions{Public: true},
	})
	s.repo.SetCI(sumJob())
	s.repo.RequireSignatures("main", true)
	reader := s.GitHub.User("reader")
	issue := s.repo.OpenIssue(reader, "Sum is wrong", "2 + 3 gives -1.")
	issue.Comment(s.maintainer, "/agent fix this")
	pull := s.onlyPull()
	first := s.awaitHold(pull, 1)
	s.awaitComment(issue, "CI is held")
	s.awaitNoCheckout()

	first.Click(reader, "release")
	issue.Comment(reader, "/agent release "+first.SHA)
	s.awaitInbox()
	equal(t, "the head after a reader's release", pull.Head(), first.SHA)

	// CI runs and fails. The repair is held in its turn, and the old release does not cover it.
	first.Click(s.maintainer, "release")
	second := s.awaitHold(pull, 3)
	s.awaitCheck(first.SHA, "moltenhub", "neutral")
	issue.Comment(s.maintainer, "/agent release "+first.SHA)
	contains(t, "the refusal", s.awaitComment(issue, "nothing was released"), second.SHA[:12])
	equal(t, "the head after an outdated release", pull.Head(), second.SHA)

	pull.Comment(s.maintainer, "/Agent Release "+second.SHA[:12])
	contains(t, "the status comment", s.awaitComment(issue, "**Done.**"), "green (1 passed)")
	contains(t, "the description", pull.Body(), pull.Head()[:7]) // the proof follows the release
	log := s.repo.Log(pull.Head())
	equal(t, "the released tree", log[0].Tree, log[1].Tree)
	equal(t, "the released commit", log[1].SHA, second.SHA)
	equal(t, "the release is signed", s.repo.Signed(log[0].SHA), true)
	contains(t, "the release's message", log[0].Message, "Released by maintainer")

	// A later task builds on the same text, even with the link to the issue gone.
	pull.Edit(s.maintainer, pull.Title(), "No link.")
	pull.Comment(s.maintainer, "/agent add notes")
	s.awaitHold(pull, 5)
	s.restartWith("limits: {hold_ci: false}")
	pull.SetDraft(s.maintainer, true) // any news makes the task look again
	pull.SetDraft(s.maintainer, false)
	contains(t, "the status comment", s.awaitComment(pull.Issue, "**Done.**"), "green (1 passed)")
}

func TestCIIsNotHeldWithoutCause(t *testing.T) {
	for name, tt := range map[string]struct {
		public         bool
		author, config string
	}{
		"a writer's issue":     {true, "maintainer", ""},
		"a private repository": {false, "reader", ""},
		"waived":               {true, "reader", "limits: {hold_ci: false}"},
	} {
		t.Run(name, func(t *testing.T) {
			// Nor can the agent keep CI off its own commit.
			s := begin(t, scene{script: inOrder(edits(fixSum, "Add [skip ci]")), config: tt.config, repo: fakegithub.RepoOptions{Public: tt.public}})
			s.repo.SetCI(sumJob())
			issue := s.repo.OpenIssue(s.GitHub.User(tt.author), "Sum is wrong", "2 + 3 gives -1.")
			issue.Comment(s.GitHub.User("passer-by"), "This never reaches the agent.")
			issue.Comment(s.maintainer, "/agent fix this")
			contains(t, "the status comment", s.awaitEnd(issue, 1), "**Done.**", "green (1 passed)")
		})
	}
}

func TestHeldPullIsMergedOnlyAfterItsRelease(t *testing.T) {
	s := begin(t, scene{
		script: reviewedBy(model.Always(reports()...)), repo: fakegithub.RepoOptions{Public: true},
		config: mergePermitted, settings: "review: {level: low, auto_merge: true, merge_method: squash}\n",
	})
	s.repo.SetCI(sumJob())
	s.repo.OpenIssue(s.GitHub.User("reader"), "Sum is wrong", "2 + 3 gives -1.").Comment(s.maintainer, "/agent fix this")
	pull := s.onlyPull()
	s.awaitHold(pull, 1).Click(s.maintainer, "release")
	s.await("the release", func() bool { return len(pull.Commits()) == 2 })
	pull.Review(s.maintainer, fakegithub.Approved, "")
	s.await("the merge", func() bool { return mergeMethodOf(pull) == "squash" })
	contains(t, "the request to merge", s.GitHub.Traffic.Requests(putsMerge)[0].Body, `"commit_message":"See `+pull.URL())
}

func TestWorkOnTopOfAHeldCommitIsHeldToo(t *testing.T) {
	s := begin(t, scene{script: inOrder(fixes(), addsFile("notes")), repo: fakegithub.RepoOptions{Public: true}})
	s.repo.SetCI(sumJob())
	s.repo.OpenIssue(s.GitHub.User("reader"), "Sum is wrong", "2 + 3 gives -1.").Comment(s.maintainer, "/agent fix this")
	held := s.onlyPull()
	s.awaitHold(held, 1)

	// Nothing but its base ties this request to the issue.
	s.repo.Push(s.maintainer, "main", fakegithub.Commit{Message: "Stack", Files: fakegithub.Files{".github/moltenhub.yml": "pull_request: {base_branch: " + held.Branch + "}\n"}})
	s.command("/agent add notes")
	s.await("a second pull request", func() bool { return len(s.repo.Pulls()) == 2 })
	contains(t, "the status comment", s.awaitComment(s.issue, "CI is held"), "`reader`")
	for _, pull := range s.repo.Pulls() {
		s.awaitHold(pull, 1)
	}
}
