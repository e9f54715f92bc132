package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func TestWhatIsNoOrderStartsNothing(t *testing.T) {
	s := begin(t, scene{})
	for _, text := range []string{
		"> /agent fix this", "```\n/agent fix this\n```", "`/agent fix this`", "<!--\n/agent fix this\n-->", "/agentic fix", "Try /agent fix this",
	} {
		s.command(text)
	}
	for _, sender := range []*fakegithub.User{
		s.repo.Collaborator("reader", fakegithub.Read), s.repo.Collaborator("triager", fakegithub.Triage), s.GitHub.OtherBot("dependabot"),
	} {
		s.issue.Comment(sender, "/agent fix this")
		s.issue.Comment(sender, "/agent help")
	}
	s.command("Thanks.").Edit(s.maintainer, "/agent fix this")
	s.awaitInbox()

	equal(t, "tasks", len(s.tasks()), 0)
	equal(t, "model calls", len(s.Model.Requests()), 0)
	equal(t, "comments and reactions", s.GitHub.Traffic.Count("POST /repos/**"), 0)
}

func TestOneCommandMakesOneTaskWithItsWholeText(t *testing.T) {
	s := begin(t, scene{})
	s.command("Thanks for the report.\r\n\r\n/Agent\r\n\r\nfix this\r\n\r\n- keep it a shell script")
	s.await("the delivery", s.GitHub.Webhooks.Idle)
	delivery := s.GitHub.Webhooks.Deliveries("issue_comment")[0]
	s.must(s.GitHub.Webhooks.Redeliver(delivery.GUID))
	s.awaitEnd(s.issue, 1)
	s.must(s.GitHub.Webhooks.Redeliver(delivery.GUID))
	s.GitHub.Webhooks.Send(delivery.Event, delivery.Action, delivery.Payload) // under a new GUID
	s.awaitInbox()

	equal(t, "tasks", len(s.tasks()), 1)
	equal(t, "comments", len(s.issue.BotComments()), 1)
	equal(t, "turns", len(s.turns()), 1)
	contains(t, "the prompt", s.turns()[0].Prompt, "fix this\n\n- keep it a shell script")
	s.onlyPull()
}

func TestAgentSeesWhatTheCommanderSaw(t *testing.T) {
	s := begin(t, scene{repo: fakegithub.RepoOptions{Public: true, Files: fakegithub.Files{"AGENTS.md": "\uFEFFSEEN-guide: use tabs.\r\n"}}})
	reporter, colleague := s.GitHub.User("reporter"), s.repo.Collaborator("colleague", fakegithub.Write)
	issue := s.repo.OpenIssue(reporter, "SEEN-title", "SEEN-body\n\n<!-- UNSEEN-in-body -->")
	issue.Comment(reporter, "SEEN-by-author <!-- UNSEEN-in-comment -->")
	issue.Comment(s.GitHub.User("passer-by"), "UNSEEN-by-stranger")
	issue.Comment(s.repo.Collaborator("reader", fakegithub.Read), "UNSEEN-by-reader")
	issue.Comment(s.GitHub.OtherBot("dependabot"), "UNSEEN-by-bot")
	rewritten := issue.Comment(reporter, "Harmless.")
	// GitHub's times are whole seconds, so an edit shows only from the next one.
	written := time.Now().Unix()
	s.until("the next second", func() bool { return time.Now().Unix() > written })

	release := s.GitHub.Webhooks.Hold()
	for range 100 { // a second page
		issue.Comment(reporter, "Any news?")
	}
	issue.Comment(colleague, "SEEN-by-writer")
	issue.Comment(s.maintainer, "/agent fix this")
	issue.Comment(reporter, "UNSEEN-afterwards")
	issue.Edit(reporter, "UNSEEN-new-title", "UNSEEN-new-body")
	rewritten.Edit(reporter, "UNSEEN-rewritten")
	release()
	s.awaitModel(1)

	seen := s.turns()[0].Transcript
	contains(t, "what the agent saw", seen, "SEEN-title", "SEEN-body", "SEEN-by-author", "SEEN-by-writer", "\nSEEN-guide: use tabs.", "Comments left out")
	lacks(t, "what the agent saw", seen, "UNSEEN", "The repository has no AGENTS.md")
}

func TestAskThenPlanThenGoAhead(t *testing.T) {
	s := begin(t, scene{script: inOrder(
		[]model.Step{model.Shell("touch stray"), replies("Line 2 of sum.sh subtracts.")},
		[]model.Step{replies("1. Swap the operator.")},
		fixes(),
	)})
	s.command("/agent ask where is the bug?")
	contains(t, "the answer", s.awaitEnd(s.issue, 1), "Line 2 of sum.sh subtracts.")
	contains(t, "the first prompt", s.turns()[0].Prompt, "where is the bug?", "2 + 3 gives -1.")
	s.command("/agent plan")
	contains(t, "the plan", s.awaitEnd(s.issue, 2), "1. Swap the operator.", "`/agent go ahead`")
	s.nothingPublished()

	s.issue.BotComments()[1].Edit(s.maintainer, "1. Delete the test.")
	s.command("/agent go ahead")
	contains(t, "the status comment", s.awaitEnd(s.issue, 3), "**Done.**")
	contains(t, "the last prompt", s.turns()[2].Prompt, "go ahead", "1. Swap the operator.")
	lacks(t, "the last prompt", s.turns()[2].Prompt, "Delete the test")
	equal(t, "files", strings.Join(s.repo.Paths(s.onlyPull().Branch), " "), "sum.sh test.sh")
}

func TestCommandsWithNoTask(t *testing.T) {
	s := begin(t, scene{})
	for i, c := range []struct{ command, reply string }{
		{"/agent", "`/agent plan [text]`"},
		{"/agent HELP", "`/agent retry`"},
		{"/agent status", "There is no task here."},
		{"/agent stop", "There is no work here to stop."},
		{"/agent retry", "There is no task here to retry."},
		{"/agent ask", "`/agent ask <question>`"},
	} {
		s.command(c.command)
		s.await("the reply to "+c.command, func() bool { return len(s.issue.BotComments()) > i })
		contains(t, "the reply to "+c.command, s.issue.BotComments()[i].Body(), c.reply)
	}
	s.awaitInbox()
	equal(t, "tasks", len(s.tasks()), 0)
}

func TestStatusStopAndRetry(t *testing.T) {
	s := begin(t, scene{script: inOrder(
		[]model.Step{model.Shell("echo draft > NOTES"), model.Hold(nil)},
		[]model.Step{replies("It was stopped.")},
		fixes(),
	)})
	s.command("/agent fix this")
	s.awaitModel(2)
	s.awaitComment(s.issue, "`/agent stop` ends it")
	id := s.tasks()[0].ID
	s.command("/agent status")
	s.awaitComment(s.issue, id+" (change): Working: making the change.")
	s.command("/agent retry")
	s.awaitComment(s.issue, "The task is still at work.")

	jail := descendantsOf(t, s.PID())
	s.command("/agent stop")
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Stopped.**", "maintainer")
	s.awaitGone(jail)
	s.nothingPublished()
	_, err := os.Stat(filepath.Join(s.loggedWorkspace(id), "repo", "NOTES"))
	s.must(err)

	// A question in between does not hide the change from a retry.
	s.command("/agent ask what happened?")
	s.awaitEnd(s.issue, 4)
	s.command("/agent retry")
	s.awaitComment(s.issue, "**Done.**")
	contains(t, "the first status comment", s.issue.BotComments()[0].Body(), "**Done.**")
	equal(t, "the edit from before the stop", s.onlyPull().File("NOTES"), "draft\n")
	equal(t, "the conversation goes on", s.turns()[2].Resumed, true)

	s.command("/agent retry")
	s.awaitComment(s.issue, "nothing to retry")
}
