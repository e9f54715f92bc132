package e2e_test

import (
	"strings"
	"testing"
)

func TestCommentBecomesPullRequest(t *testing.T) {
	s := begin(t, scene{})
	command := s.command("/agent fix this")
	status := s.awaitEnd(s.issue, 1)

	pull := s.onlyPull()
	equal(t, "branch", pull.Branch, "moltenhub-1-sum-subtracts")
	equal(t, "title", pull.Title(), "moltenhub-Add instead of subtracting")
	equal(t, "sum.sh", pull.File("sum.sh"), fixedSum)
	equal(t, "files", strings.Join(s.repo.Paths(pull.Branch), " "), "sum.sh test.sh")
	contains(t, "the description", pull.Body(), "This is the summary of", "Closes #1", "Requested by @maintainer", " tokens")
	contains(t, "the status comment", status, "**Done.**", pull.URL(), "no CI")
	equal(t, "reactions", strings.Join(command.Reactions(), " "), "eyes")
	equal(t, "comments", len(s.issue.BotComments()), 1)
}
