// Package e2e_test drives the built binary as users do: with signed webhooks
// from the fake GitHub, and with the real Codex CLI in the real sandbox talking
// to the scripted model. The tests assert on what a user would see.
package e2e_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/moltenhub-app/moltenhub/app/api"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "moltenhub-e2e-")
	if err == nil {
		defer os.RemoveAll(dir)
		binary, err = stage.Build(context.Background(), dir, buildFlags...)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

// The sample repository. Its test is real, and fails until sum.sh adds.
const (
	brokenSum = "#!/bin/sh\necho $(($1 - $2))\n"
	fixedSum  = "#!/bin/sh\necho $(($1 + $2))\n"
	sumTest   = "#!/bin/sh\ngot=$(./sum.sh 2 3)\n[ \"$got\" = 5 ] || { echo \"FAIL: 2 + 3 gave $got\"; exit 1; }\n"
	fixSum    = `sed -i 's/ - / + /' sum.sh && ./test.sh`
)

// scene is how a story differs from the usual one.
type scene struct {
	script model.Script // default: fixes the sum
	config string       // the operator's config.yml
	env    []string
	github fakegithub.Options
	repo   fakegithub.RepoOptions // Files are laid over the sample's
	// settings is the repository's .github/moltenhub.yml. The organisation's
	// file keeps tests from waiting for CI that never comes.
	settings string
	noServer bool
	database engine
}

// story is a running server and a repository with one issue.
type story struct {
	*stage.Stage
	t          *testing.T
	repo       *fakegithub.Repo
	maintainer *fakegithub.User
	issue      *fakegithub.Issue
}

// begin sets the stage for a parallel test. When the test ends, it checks what
// must hold in every story.
func begin(t *testing.T, sc scene) *story {
	t.Helper()
	t.Parallel()
	if sc.script == nil {
		sc.script = model.Always(fixes()...)
	}
	st, err := stage.New(stage.Options{
		Binary: binary, Dir: t.TempDir(), Script: sc.script, GitHub: sc.github, Config: sc.config, Env: sc.env, DatabaseURL: sc.database.url(t),
	})
	if err != nil {
		t.Fatal(err)
	}
	s := &story{Stage: st, t: t}
	t.Cleanup(s.end)

	files := fakegithub.Files{"sum.sh": brokenSum, "test.sh": sumTest}
	if sc.settings != "" {
		files[".github/moltenhub.yml"] = sc.settings
	}
	maps.Copy(files, sc.repo.Files)
	sc.repo.Name, sc.repo.Files = cmp.Or(sc.repo.Name, "widgets"), files
	s.repo = s.createRepo(sc.repo)
	s.createRepo(fakegithub.RepoOptions{Name: ".github", Files: fakegithub.Files{".github/moltenhub.yml": "checks: {grace: 10ms}\n"}})
	s.maintainer = s.repo.Collaborator("maintainer", fakegithub.Write)
	s.issue = s.repo.OpenIssue(s.maintainer, "Sum subtracts", "2 + 3 gives -1.")
	if !sc.noServer {
		s.start()
	}
	return s
}

func (s *story) end() {
	s.Close()
	for _, problem := range s.GitHub.Problems() {
		s.t.Errorf("GitHub: %s", problem)
	}
	log := s.Log()
	for _, secret := range append(s.GitHub.Tokens(), s.ModelKey, s.GitHub.WebhookSecret) {
		if strings.Contains(log, secret) {
			s.t.Error("the server's log holds a secret")
		}
	}
	if strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
		s.t.Error("the server raced or panicked")
	}
	if s.t.Failed() {
		s.t.Logf("the server's log:\n%s", log)
		conversations := s.repo.Issues()
		for _, pull := range s.repo.Pulls() {
			conversations = append(conversations, pull.Issue)
		}
		for _, issue := range conversations {
			for _, comment := range issue.BotComments() {
				s.t.Logf("comment on #%d:\n%s", issue.Number, comment.Body())
			}
		}
	}
}

func (s *story) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *story) start() {
	s.t.Helper()
	s.must(s.Start(s.t.Context()))
}

func (s *story) createRepo(opts fakegithub.RepoOptions) *fakegithub.Repo {
	s.t.Helper()
	repo, err := s.GitHub.CreateRepo(opts)
	s.must(err)
	return repo
}

// command has the maintainer comment on the issue.
func (s *story) command(text string) *fakegithub.Comment { return s.issue.Comment(s.maintainer, text) }

// await waits for something on GitHub.
func (s *story) await(what string, done func() bool) {
	s.t.Helper()
	if err := s.GitHub.WaitFor(s.t.Context(), done); err != nil {
		s.t.Fatalf("waiting for %s: %v", what, err)
	}
}

// until waits for something elsewhere.
func (s *story) until(what string, done func() bool) {
	s.t.Helper()
	if err := stage.Until(s.t.Context(), func() (bool, error) { return done(), nil }); err != nil {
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

func (s *story) tasks() []api.Task {
	s.t.Helper()
	tasks, err := s.Tasks(s.t.Context())
	s.must(err)
	return tasks
}

// turns returns the turns that the model has been given, in order.
func (s *story) turns() []model.Turn {
	var turns []model.Turn
	for _, request := range s.Model.Requests() {
		if len(request.Outputs) == 0 {
			turns = append(turns, request.Turn)
		}
	}
	return turns
}

// result is the agent's structured result. The tests spell it out, since the
// model knows it only from the schema.
type result struct {
	Outcome string `json:"outcome"`
	Title   string `json:"title"`
	Summary string `json:"summary"`
}

func answers(outcome, title, summary string) model.Step {
	return model.Answer(result{outcome, title, summary})
}

// edits is a turn that runs a command and reports a change.
func edits(command, title string) []model.Step {
	return []model.Step{model.Shell(command), answers("changed", title, "This is the summary of: "+title+".")}
}

func fixes() []model.Step { return edits(fixSum, "Add instead of subtracting") }

// inOrder is a script whose turns follow each other. The last one repeats.
func inOrder(turns ...[]model.Step) model.Script {
	var begun atomic.Int64
	return func(model.Turn) []model.Step { return turns[min(int(begun.Add(1)), len(turns))-1] }
}

func contains(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

func lacks(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%s has %q:\n%s", what, part, text)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
