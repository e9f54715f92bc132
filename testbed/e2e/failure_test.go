package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/traffic"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func TestFailureNamesItsCauseAndNextStep(t *testing.T) {
	for name, c := range map[string]struct {
		scene
		kind  failure.Kind
		words []string
		kept  bool // a workspace
	}{
		"wrong model key": {scene{env: []string{"OPENAI_API_KEY=dummy-revoked"}}, failure.Credentials, []string{"refused the server's key", "`OPENAI_API_KEY`"}, true},
		"unknown model":   {scene{script: model.Always(model.Fail(http.StatusNotFound, "model_not_found"))}, failure.Infrastructure, []string{"`agent.model`"}, true},
		"timeout":         {scene{config: "agent: {timeout: 1s}", script: model.Always(model.Hold(nil))}, failure.Agent, []string{"within 1s", "`agent.timeout`"}, true},
		"bad settings":    {scene{settings: "checks: {repares: 2}\n"}, failure.User, []string{"repares", "moltenhub.yml"}, false},
		"no right to push": {
			scene{github: fakegithub.Options{Permissions: map[string]string{"contents": "read"}}}, failure.Credentials, []string{"permission"}, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t, c.scene)
			s.command("/agent fix this")
			contains(t, "the status comment", s.awaitEnd(s.issue, 1), append(c.words, "**Failed.**", "**Next step:**")...)
			failed := s.tasks()[0]
			equal(t, "kind", failed.Failure.Kind, c.kind)
			s.nothingPublished()
			if c.kept {
				dir := s.loggedWorkspace(failed.ID)
				equal(t, "the checkout and the agent's home are kept", exists(dir+"/repo/sum.sh") && exists(dir+"/.moltenhub-agent-io"), true)
				lacks(t, "the status comment", s.issue.BotComments()[0].Body(), dir)
			}
		})
	}
}

func TestKeptWorkspaceGoesInTimeAndARetryStillHasTheEdits(t *testing.T) {
	s := begin(t, scene{config: "workspaces: {keep: 1h}", script: inOrder(
		[]model.Step{model.Shell(fixSum), model.Say("All done!")},
		[]model.Step{model.Say("As I said, all done.")},
		[]model.Step{model.Say("Done, really.")},
		[]model.Step{answers("changed", "Add", "It adds now.")},
	)})
	s.command("/agent fix this")
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Failed.**", "even when asked again", "`/agent retry`")
	equal(t, "turns", len(s.turns()), 2)
	contains(t, "the second prompt", s.turns()[1].Prompt, "State your result again")
	s.nothingPublished()
	dir := s.loggedWorkspace(s.tasks()[0].ID)
	kept, err := os.ReadFile(filepath.Join(dir, "repo", "sum.sh"))
	s.must(err)
	equal(t, "the kept sum.sh", string(kept), fixedSum)

	s.must(s.Terminate()())
	s.must(os.Chtimes(dir, time.Time{}, time.Now().Add(-2*time.Hour)))
	s.start()
	s.until("the workspace to be swept", func() bool { return !exists(dir) })

	s.command("/agent retry")
	s.awaitComment(s.issue, "**Done.**")
	equal(t, "sum.sh", s.onlyPull().File("sum.sh"), fixedSum)
	equal(t, "comments", len(s.issue.BotComments()), 1)
}

func TestGitHubTroubleIsSatOutAndNothingIsWrittenTwice(t *testing.T) {
	s := begin(t, scene{})
	tap := s.GitHub.Traffic
	tap.On("GET /repos/*/*/collaborators/*/permission").PrimaryLimit(1, http.StatusForbidden, time.Second)
	tap.On(traffic.GitFetch).Fail(1, http.StatusNotFound) // a new token has not reached this server
	tap.On(traffic.GitPush).Fail(1, http.StatusForbidden)
	tap.On(traffic.GitFetch).Fail(1, http.StatusBadGateway)
	tap.On("POST /repos/*/*/issues/*/comments").ApplyThenDrop(1)
	tap.On(traffic.GitPush).ApplyThenDrop(1)
	tap.On("POST /repos/*/*/pulls").SecondaryLimit(1, http.StatusTooManyRequests, time.Second)
	tap.On("POST /repos/*/*/pulls").ApplyThenDrop(1)
	tap.On("POST /repos/*/*/check-runs").ApplyThenDrop(1)
	pull := s.fix()

	equal(t, "requests to open it", tap.Count("POST /repos/*/*/pulls"), 2)
	equal(t, "commits", len(pull.Commits()), 1)
	equal(t, "branches", len(s.repo.Branches()), 2)
	equal(t, "check runs", len(s.repo.CheckRuns(pull.Head())), 1)
	equal(t, "comments", len(s.issue.BotComments()), 1)
	equal(t, "turns", len(s.turns()), 1)
}

func TestModelOutageIsSatOut(t *testing.T) {
	s := begin(t, scene{script: inOrder(
		[]model.Step{model.Shell("echo draft > NOTES"), model.Fail(http.StatusTooManyRequests, "rate_limit_exceeded")},
		fixes(),
	)})
	pull := s.fix()

	contains(t, "the log", s.Log(), `"kind":"transient"`)
	equal(t, "the edit from before the outage", pull.File("NOTES"), "draft\n")
	equal(t, "the conversation goes on", s.turns()[1].Resumed, true)
}

func TestTasksBeyondTheLimitWaitTheirTurn(t *testing.T) {
	release := make(chan struct{})
	unchanged := answers("unchanged", "", "All is well.")
	s := begin(t, scene{config: "tasks: {parallel: 1}", script: model.Always(model.Hold(release), unchanged)})
	other := s.repo.OpenIssue(s.maintainer, "Another", "")
	s.command("/agent fix this")
	s.awaitModel(1)
	other.Comment(s.maintainer, "/agent fix this")
	s.awaitComment(other, "**Queued.**")
	s.awaitInbox()
	equal(t, "the second task", s.tasks()[0].Status, task.Queued)
	close(release)
	s.awaitEnd(s.issue, 1)
	s.awaitEnd(other, 1)

	tasks := s.tasks()
	second := tasks[0]
	s.must(s.Get(t.Context(), "/api/tasks/"+second.ID, &second))
	equal(t, "the second began before the first had ended", second.Timeline[0].Start.Before(tasks[1].UpdatedAt), false)
}

func TestStepThatFailsOnTheMachineIsRepeatedButNotForEver(t *testing.T) {
	holds := []model.Step{model.Hold(nil)}
	s := begin(t, scene{script: inOrder(holds, holds, holds, holds)})
	s.command("/agent ask why does it subtract?")
	for turn := 1; turn <= 4; turn++ {
		s.until("the agent", func() bool { return len(s.turns()) == turn })
		for pid, p := range descendantsOf(t, s.PID()) {
			if strings.HasSuffix(p.name, "(codex)") {
				_ = syscall.Kill(pid, syscall.SIGKILL) // it may have gone with its parent
			}
		}
	}
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Failed.**", "stopped with exit code 137")
	equal(t, "turns", len(s.turns()), 4)
	equal(t, "the conversation goes on", s.turns()[1].Resumed, true)
}
