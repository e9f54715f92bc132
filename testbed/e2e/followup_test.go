package e2e_test

import (
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func TestFollowUpsPushToThePull(t *testing.T) {
	s := begin(t, scene{script: inOrder(fixes(), addsFile("thread"), addsFile("body"), addsFile("changes"), addsFile("issue"))})
	s.repo.SetCI(sumJob())
	pull := s.fix()

	thread := pull.StartThread(s.maintainer, fakegithub.Inline{Path: "sum.sh", Line: 2, Body: "What about overflow?"})
	thread.Reply(s.maintainer, "/agent note that down")
	s.await("the answer in the thread", func() bool {
		comments := thread.Comments()
		return len(comments) == 3 && strings.Contains(comments[2].Body(), "**Done.**")
	})
	contains(t, "the answer", thread.Comments()[2].Body(), "the summary of: Add thread")
	contains(t, "the thread's prompt", s.turns()[1].Prompt, "note that down", "`sum.sh`, line 2", "What about overflow?")
	equal(t, "the follow-up resumes the conversation", s.turns()[1].Resumed, true)

	pull.Review(s.maintainer, fakegithub.Commented, "/agent explain it in a file")
	contains(t, "the status", s.awaitEnd(pull.Issue, 1), "**Done.**")

	pull.Review(s.repo.Collaborator("reader", fakegithub.Read), fakegithub.ChangesRequested, "Delete everything.")
	pull.Review(s.maintainer, fakegithub.ChangesRequested, "Two things.",
		fakegithub.Inline{Path: "sum.sh", Line: 2, Body: "Quote the arguments."}, fakegithub.Inline{Path: "body", Line: 1, Body: "Say more."})
	contains(t, "the status", s.awaitEnd(pull.Issue, 2), "**Done.**")
	contains(t, "the review's prompt", s.turns()[3].Prompt, "Two things.", "Quote the arguments.", "Say more.", "`body`, line 1")
	lacks(t, "the conversation", s.turns()[3].Transcript, "Delete everything.")

	// The issue's pull request is continued, even one that was closed for a while.
	pull.Close(s.maintainer)
	s.awaitComment(s.issue, ", closed")
	pull.Reopen(s.maintainer)
	s.fix()
	equal(t, "commits", commitsOf(pull), "Add issue; Add changes; Add body; Add thread; Add instead of subtracting")
	equal(t, "tasks", len(s.tasks()), 5)
}

func TestOrdersJoinTheTaskAtWork(t *testing.T) {
	first, second := make(chan struct{}), make(chan struct{})
	s := begin(t, scene{script: inOrder(afterGate(first, fixes()), afterGate(second, addsFile("NOTES")), addsFile("README"))})
	s.repo.SetCI(sumJob())
	release := s.repo.HoldJobs()
	s.command("/agent fix this")
	s.awaitTurns(1)
	s.command("/agent add notes too")
	s.awaitHandled("issue_comment.created")
	close(first)
	s.awaitTurns(2)
	contains(t, "the second prompt", s.turns()[1].Prompt, "add notes too")
	equal(t, "branches before the order is carried out", strings.Join(s.repo.Branches(), " "), "main")
	close(second)

	s.awaitComment(s.issue, "Checks: running")
	pull := s.onlyPull()
	pull.Comment(s.maintainer, "/agent and a README")
	s.await("the README", func() bool { return pull.File("README") != "" })
	release()
	contains(t, "the answer on the pull request", s.awaitEnd(pull.Issue, 1), "**Done.**", "the summary of: Add README")
	equal(t, "files", strings.Join(s.repo.Paths(pull.Branch), " "), "NOTES README sum.sh test.sh")
	equal(t, "branches", len(s.repo.Branches()), 2)
	equal(t, "tasks", len(s.tasks()), 1)
}

func TestJoinedOrderOutlivesAFailure(t *testing.T) {
	broke, gaveUp := make(chan struct{}), make(chan struct{})
	s := begin(t, scene{script: inOrder(
		afterGate(broke, []model.Step{model.Fail(http.StatusTooManyRequests, "insufficient_quota")}),
		setsOperator("*"), addsFile("NOTES"),
		afterGate(gaveUp, []model.Step{answers("unchanged", "", "I am stuck.")}), setsOperator("+"),
	)})
	s.repo.SetCI(sumJob())
	s.command("/agent fix this")
	s.awaitTurns(1)
	s.command("/agent add notes too")
	s.awaitHandled("issue_comment.created")
	close(broke)
	contains(t, "the status", s.awaitEnd(s.issue, 1), "**Failed.**", "Not carried out yet: 1 instruction")

	s.command("/agent retry")
	s.awaitTurns(4)
	contains(t, "the prompt after the retry", s.turns()[2].Prompt, "add notes too")

	// A repair that fails does not end a task that has been given a hint.
	s.command("/agent try a plus sign")
	s.awaitHandled("issue_comment.created")
	close(gaveUp)
	contains(t, "the status", s.awaitComment(s.issue, "**Done.**"), "green", "I am stuck.")
	contains(t, "the last prompt", s.turns()[4].Prompt, "try a plus sign")
}

func TestPersonPushesWhileTheAgentWorks(t *testing.T) {
	apart, across := make(chan struct{}), make(chan struct{})
	s := begin(t, scene{script: inOrder(afterGate(apart, fixes()), afterGate(across, addsFile("README")),
		edits("echo both > README", "Keep both"))})
	pull := s.repo.OpenPull(s.maintainer, fakegithub.PullOptions{Title: "Add a README", Files: fakegithub.Files{"README": "Sums.\n"}})
	pull.Comment(s.maintainer, "/agent fix the sum")
	s.awaitTurns(1)
	pull.Push(s.maintainer, fakegithub.Commit{Message: "Add notes", Files: fakegithub.Files{"NOTES": "notes\n"}})
	close(apart)
	contains(t, "the status", s.awaitEnd(pull.Issue, 1), "**Done.**")
	contains(t, "commits", commitsOf(pull), "Add instead of subtracting; Add notes; ")
	equal(t, "NOTES", pull.File("NOTES"), "notes\n")

	pull.Comment(s.maintainer, "/agent rewrite the README")
	s.awaitTurns(2)
	pull.Push(s.maintainer, fakegithub.Commit{Message: "Reword", Files: fakegithub.Files{"README": "It sums.\n"}})
	close(across)
	contains(t, "the status", s.awaitEnd(pull.Issue, 2), "**Done.**")
	contains(t, "commits", commitsOf(pull), "Add README; Reword; ")
	equal(t, "README", pull.File("README"), "both\n")
}

func TestForkGetsAPatchThatApplies(t *testing.T) {
	for name, tt := range map[string]struct{ edit, file, want string }{
		"text":   {"printf '```\\n\\n\\tend \\n\\n' >> README && printf '\\0\\1' > blob", "README", "Sums.\n```\n\n\tend \n\n"},
		"legacy": {`printf 'caf\351\r\n' >> legacy.txt`, "legacy.txt", "one\r\ncaf\xe9\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t, scene{script: model.Always(edits(tt.edit, "Write more")...)})
			main := s.repo.Head("main")
			pull := s.repo.OpenPull(s.GitHub.User("contributor"), fakegithub.PullOptions{
				Title: "Add texts", Fork: true, Branch: "main", Files: fakegithub.Files{"README": "Sums.\n", "legacy.txt": "one\r\n"},
			})
			pull.Comment(s.maintainer, "/agent write more")
			status := s.awaitEnd(pull.Issue, 1)
			contains(t, "the status", status, "**Here is a patch.**", "fork")
			lacks(t, "the status", status, "\r")
			equal(t, "the base's main", s.repo.Head("main"), main)
			equal(t, "branches", len(s.repo.Branches()), 1)

			offer := regexp.MustCompile("(?s)Pass this to `([^`]+)`:\n\n`{3,}\\w*\n(.*\n)`{3,}\n").FindStringSubmatch(status)
			if offer == nil {
				t.Fatalf("no patch in:\n%s", status)
			}
			apply := exec.CommandContext(t.Context(), "sh", "-ec",
				`git init -q && git fetch -q "$1" "$2" && git checkout -q FETCH_HEAD && `+offer[1]+` --whitespace=nowarn && cat "$3"`,
				"sh", s.repo.Dir, "refs/pull/2/head", tt.file)
			apply.Dir, apply.Stdin = t.TempDir(), strings.NewReader(offer[2])
			got, err := apply.CombinedOutput()
			equal(t, "the patched file", string(got), tt.want)
			s.must(err)

			// Closing the pull request releases what was stored for it.
			stored := func() int {
				req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL()+"/api/tasks/"+s.tasks()[0].ID+"/patch", nil)
				s.must(err)
				req.Header.Set("Authorization", "Bearer "+s.AdminToken)
				resp, err := http.DefaultClient.Do(req)
				s.must(err)
				defer resp.Body.Close()
				return resp.StatusCode
			}
			equal(t, "the stored patch", stored(), http.StatusOK)
			pull.Close(s.maintainer)
			s.awaitHandled("pull_request.closed")
			equal(t, "the released patch", stored(), http.StatusNotFound)
		})
	}
}
