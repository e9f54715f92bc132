package e2e_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

// command has the maintainer comment on the issue.
func (s *story) command(text string) *fakegithub.Comment { return s.issue.Comment(s.maintainer, text) }

// await waits for something on GitHub.
func (s *story) await(what string, done func() bool) {
	s.t.Helper()
	if err := s.GitHub.WaitFor(s.t.Context(), done); err != nil {
		s.t.Fatalf("waiting for %s: %v", what, err)
	}
}

// awaitComment waits for a comment of the App's that contains text, and returns it.
func (s *story) awaitComment(issue *fakegithub.Issue, text string) (body string) {
	s.t.Helper()
	s.await(fmt.Sprintf("a comment with %q", text), func() bool {
		return slices.ContainsFunc(issue.BotComments(), func(c *fakegithub.Comment) bool {
			body = c.Body()
			return strings.Contains(body, text)
		})
	})
	return body
}

// awaitEnd waits until the App's nth comment on an issue, counting from 1,
// shows a task that has ended, and returns it.
func (s *story) awaitEnd(issue *fakegithub.Issue, n int) (body string) {
	s.t.Helper()
	s.await(fmt.Sprintf("task %d on #%d to end", n, issue.Number), func() bool {
		if comments := issue.BotComments(); len(comments) >= n {
			body = comments[n-1].Body()
		}
		return body != "" && !strings.Contains(body, "`/agent stop` ends it")
	})
	return body
}

// onlyPull waits for a pull request, and fails if there are several.
func (s *story) onlyPull() *fakegithub.Pull {
	s.t.Helper()
	s.await("a pull request", func() bool { return len(s.repo.Pulls()) > 0 })
	pulls := s.repo.Pulls()
	if len(pulls) != 1 {
		s.t.Fatalf("there are %d pull requests, want 1", len(pulls))
	}
	return pulls[0]
}

// fix tells the usual story to its end, and returns the pull request.
func (s *story) fix() *fakegithub.Pull {
	s.t.Helper()
	n := len(s.issue.BotComments()) + 1
	s.command("/agent fix this")
	contains(s.t, "the status comment", s.awaitEnd(s.issue, n), "**Done.**")
	return s.onlyPull()
}

func (s *story) nothingPublished() {
	s.t.Helper()
	equal(s.t, "pull requests", len(s.repo.Pulls()), 0)
	equal(s.t, "branches", strings.Join(s.repo.Branches(), " "), s.repo.DefaultBranch)
}

// commitsOf returns the messages of a pull request's commits, newest first.
func commitsOf(pull *fakegithub.Pull) string {
	var messages []string
	for _, commit := range pull.Commits() {
		subject, _, _ := strings.Cut(commit.Message, "\n")
		messages = append(messages, subject)
	}
	return strings.Join(messages, "; ")
}

func mergeMethodOf(pull *fakegithub.Pull) string {
	_, method := pull.Merged()
	return method
}

// sumJob runs the sample's test. The default branch would fail it, so it is
// kept to pull requests.
func sumJob() fakegithub.Job { return fakegithub.Job{Name: "test", Run: "./test.sh", PullsOnly: true} }

// flakyJob fails the first time that it runs on a commit.
func flakyJob() fakegithub.Job {
	return fakegithub.Job{Name: "test", Run: `./test.sh && [ "$GITHUB_RUN_ATTEMPT" -gt 1 ]`, PullsOnly: true}
}

// awaitCheck waits for a check on a ref to have a conclusion.
func (s *story) awaitCheck(ref, name, conclusion string) *fakegithub.CheckRun {
	s.t.Helper()
	s.await(fmt.Sprintf("%s to conclude as %s", name, conclusion), func() bool {
		return s.repo.CheckRun(ref, name).State().Conclusion == conclusion
	})
	return s.repo.CheckRun(ref, name)
}

func (s *story) concludeTest(pull *fakegithub.Pull, conclusion string) {
	s.repo.SetCheck(pull.Head(), fakegithub.Check{Name: "test", Conclusion: conclusion})
}
