package e2e_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/app/api"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func TestClaudeWritesAndCodexReviews(t *testing.T) {
	s := begin(t, scene{
		settings: "agent: {harness: claude, model: writing}\nreview: {level: low, harness: codex}\n",
		script: func(turn model.Turn) []model.Step {
			if turn.Agent == "codex" {
				return reports()
			}
			// Claude holds the answer to the whole schema.
			return []model.Step{model.Shell(fixSum), model.Answer(struct {
				result
				Tests []string `json:"tests"`
			}{result{"changed", "Add instead of subtracting", "The sum adds."}, []string{}})}
		},
	})
	pull := s.fix()
	equal(t, "the fix", s.repo.File(pull.Head(), "sum.sh"), fixedSum)

	var cast []string
	for _, turn := range s.turns() {
		cast = append(cast, fmt.Sprint(turn.Agent, " ", turn.Model == "writing", " ", turn.Resumed))
	}
	equal(t, "each turn's agent, use of the author's model, and resumption", strings.Join(cast, ", "), "claude true false, codex false false")
	var billed int64
	for _, request := range s.Model.Requests() {
		billed += request.Usage.Input + request.Usage.Output
	}
	var shown api.Task
	s.must(s.Get(t.Context(), "/api/tasks/"+s.tasks()[0].ID, &shown))
	equal(t, "the task's tokens", shown.Usage.Total(), billed)

	noKey := []string{"ANTHROPIC_API_KEY=", "MOLTENHUB_CONFIG=" + s.tempFile("agent: {harness: claude}\n")}
	s.invoke(noKey, "doctor").expect(1, "FAIL  model", "ANTHROPIC_API_KEY is not set")
}

// importLogin runs `moltenhub login` on a CODEX_HOME whose token is good for so long.
func (s *story) importLogin(goodFor time.Duration, env ...string) {
	s.t.Helper()
	home := s.t.TempDir()
	s.must(os.WriteFile(filepath.Join(home, "auth.json"), append([]byte("\ufeff"), s.Model.Subscription.AuthFile(goodFor)...), 0o600))
	s.invoke(append(env, "CODEX_HOME="+home), "login").expect(0, "goes stale")
}

func (s *story) awaitTasks(n int, status task.Status) {
	s.t.Helper()
	s.until(fmt.Sprintf("%d tasks to be %s", n, status), func() bool {
		return len(slices.DeleteFunc(s.tasks(), func(t api.Task) bool { return t.Status != status })) == n
	})
}

// keepsTokens checks that no token is in the log or, in the clear, in the data directory.
func (s *story) keepsTokens() {
	s.t.Helper()
	lacks(s.t, "the log", s.Log(), s.Model.Subscription.Tokens()...)
	files, _ := filepath.Glob(filepath.Join(s.DataDir, "*"))
	for _, file := range files {
		content, _ := os.ReadFile(file) // a directory has none
		if slices.ContainsFunc(s.Model.Subscription.Tokens(), func(token string) bool { return strings.Contains(string(content), token) }) {
			s.t.Errorf("%s holds a token", file)
		}
	}
}

func TestTasksShareALoginAsItExpires(t *testing.T) {
	s := begin(t, scene{env: []string{"OPENAI_API_KEY="}, noServer: true})
	s.importLogin(-time.Second)
	s.start()
	s.command("/agent fix this")
	s.repo.OpenIssue(s.maintainer, "Sum still subtracts", "").Comment(s.maintainer, "/agent fix this")
	s.awaitTasks(2, task.Done)
	equal(t, "pull requests", len(s.repo.Pulls()), 2)
	equal(t, "refreshes", s.Model.Subscription.Refreshes(), 1)
	lacks(t, "the log", s.Log(), "cannot run yet")
	s.keepsTokens()

	// With no server, a task file borrows the login, whose token the provider has ended early.
	s.must(s.Terminate()())
	s.Model.Subscription.Expire()
	s.invoke(nil, s.runArgs(s.repo.CloneURL, `"baseBranch": "main"`)...).expect(0)
	equal(t, "refreshes", s.Model.Subscription.Refreshes(), 2)
}

func TestRejectedLoginHoldsTasksUntilAFreshOne(t *testing.T) {
	s := begin(t, scene{config: "tasks: {parallel: 1, poll: 1h}\n"})
	address, err := url.Parse(s.URL())
	s.must(err)
	s.importLogin(time.Hour, "MOLTENHUB_PORT="+address.Port())
	s.Model.Subscription.Revoke()

	// There is one worker, so the second task gets this far only if the first has let it go.
	s.command("/agent fix this")
	s.awaitComment(s.issue, "no longer accepts the Codex login")
	second := s.repo.OpenIssue(s.maintainer, "Sum still subtracts", "")
	second.Comment(s.maintainer, "/agent fix this")
	s.awaitComment(second, "no longer accepts the Codex login")
	s.awaitTasks(2, task.Waiting)
	equal(t, "model calls", len(s.Model.Requests()), 1)
	equal(t, "refreshes", s.Model.Subscription.Refreshes(), 1)

	s.invoke([]string{"MOLTENHUB_PORT=" + address.Port()}, "doctor").expect(1, "FAIL  model", "no longer accepts")
	_, page := s.adminSends(http.MethodGet, "/codex", "")
	contains(t, "the page", page, "wait until you sign in again")
	s.adminSends(http.MethodPost, "/codex/device", "")
	_, page = s.adminSends(http.MethodGet, "/codex", "")
	code := regexp.MustCompile(`id="code">([^<]+)<`).FindStringSubmatch(page)
	if code == nil || !s.Model.Subscription.Approve(code[1]) {
		t.Fatalf("the page shows no code that the issuer knows:\n%s", page)
	}
	s.awaitTasks(2, task.Done)
	equal(t, "pull requests", len(s.repo.Pulls()), 2)
	_, page = s.adminSends(http.MethodGet, "/codex", "")
	contains(t, "the page", page, "operator@example.test")
	lacks(t, "the page", page, s.Model.Subscription.Tokens()...)
	s.keepsTokens()

	s.adminSends(http.MethodPost, "/codex/forget", "")
	_, page = s.adminSends(http.MethodGet, "/codex", "")
	contains(t, "the page", page, "Nobody is signed in")
}
