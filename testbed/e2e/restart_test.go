package e2e_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/traffic"
	"github.com/moltenhub-app/moltenhub/testbed/model"
	"github.com/moltenhub-app/moltenhub/testbed/tools"
)

// One task is killed at every point in turn, which is harsher than a task for
// each point and costs one agent run.
func TestKillDuringEachStep(t *testing.T) {
	git := newSlowGit(t)
	s := begin(t, scene{env: []string{git.path}, script: inOrder(
		[]model.Step{model.Shell("echo draft > NOTES; setsid sleep 600 >/dev/null 2>&1 &"), model.Hold(nil)},
		fixes(),
	)})
	s.repo.SetCI(fakegithub.Job{Name: "test", Run: "./test.sh", PullsOnly: true})
	finishCI := s.repo.HoldJobs()
	tap := s.GitHub.Traffic
	var (
		inbox      = tap.On("GET /repos/*/*/collaborators/*/permission").PauseBefore()
		comment    = tap.On("POST /repos/*/*/issues/*/comments").PauseAfter()
		fetch      = tap.On(traffic.GitFetch).Containing("command=fetch").PauseBefore()
		beforePush = tap.On(traffic.GitPush).PauseBefore()
		afterPush  = tap.On(traffic.GitPush).PauseAfter()
		beforePull = tap.On("POST /repos/*/*/pulls").PauseBefore()
		afterPull  = tap.On("POST /repos/*/*/pulls").PauseAfter()
	)
	crash := func(step string, reached func() bool, held ...*traffic.Gate) {
		t.Helper()
		s.until(step, reached)
		children := descendantsOf(t, s.PID())
		s.Kill()
		s.awaitGone(children)
		for _, gate := range held {
			gate.Abort()
		}
		s.start()
	}

	s.command("/agent fix this")
	crash("the inbox", func() bool { return inbox.Reached() && s.GitHub.Webhooks.Idle() }, inbox)
	crash("preparing, and the new status comment", func() bool { return fetch.Reached() && comment.Reached() }, fetch, comment)
	crash("the agent", func() bool { return len(s.Model.Requests()) == 2 })
	crash("saving", func() bool { return git.reached() && s.tasks()[0].Step == task.StepSave })
	paid := len(s.Model.Requests())
	crash("the push", beforePush.Reached, beforePush)
	crash("the push's answer", afterPush.Reached, afterPush)
	crash("the pull request", beforePull.Reached, beforePull)
	crash("the pull request's answer", afterPull.Reached, afterPull)
	crash("the checks", func() bool { now := s.tasks()[0]; return now.Step == task.StepChecks && now.Status == task.Waiting })
	finishCI()

	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Done.**")
	pull := s.onlyPull()
	equal(t, "sum.sh", pull.File("sum.sh"), fixedSum)
	equal(t, "the edit from before the kill", pull.File("NOTES"), "draft\n")
	equal(t, "commits", len(pull.Commits()), 1)
	equal(t, "branches", strings.Join(s.repo.Branches(), " "), "main moltenhub-1-sum-subtracts")
	equal(t, "comments", len(s.issue.BotComments()), 1)
	equal(t, "tasks", len(s.tasks()), 1)
	equal(t, "turns", len(s.turns()), 2)
	equal(t, "the conversation goes on", s.turns()[1].Resumed, true)
	equal(t, "model calls after the agent had finished", len(s.Model.Requests())-paid, 0)
}

func TestAgentMayFinishInTheGracePeriod(t *testing.T) {
	release := make(chan struct{})
	s := begin(t, scene{config: "server: {shutdown_grace: 10m}", script: inOrder(append([]model.Step{model.Hold(release)}, fixes()...))})
	s.command("/agent fix this")
	s.awaitModel(1)
	exited := s.Terminate()
	s.until("the server to be unready", func() bool { return s.knock("/readyz", "") == http.StatusServiceUnavailable })
	s.command("/agent status") // GitHub would not send it again
	s.await("the delivery", s.GitHub.Webhooks.Idle)
	close(release)
	s.must(exited())
	paid := len(s.Model.Requests())

	s.start()
	s.awaitComment(s.issue, "**Done.**")
	s.awaitComment(s.issue, "Tasks here")
	equal(t, "sum.sh", s.onlyPull().File("sum.sh"), fixedSum)
	equal(t, "model calls after the restart", len(s.Model.Requests())-paid, 0)
}

func TestAgentThatIsCutOffResumesEvenWithoutItsWorkspace(t *testing.T) {
	s := begin(t, scene{config: "server: {shutdown_grace: 10ms}", script: inOrder(
		[]model.Step{model.Shell("echo draft > NOTES"), model.Hold(nil)},
		fixes(),
	)})
	s.command("/agent fix this")
	s.awaitModel(2)
	jail := descendantsOf(t, s.PID())
	s.must(s.Terminate()())
	s.awaitGone(jail)
	for _, lost := range []string{"workspaces", "mirrors"} { // as on another node
		s.must(os.Rename(filepath.Join(s.DataDir, lost), filepath.Join(t.TempDir(), lost)))
	}

	s.start()
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Done.**")
	equal(t, "the edit from before the shutdown", s.onlyPull().File("NOTES"), "draft\n")
	equal(t, "the conversation goes on", s.turns()[1].Resumed, true)
	contains(t, "the second prompt", s.turns()[1].Prompt, "You were interrupted")
	equal(t, "comments", len(s.issue.BotComments()), 1)
}

// slowGit is a git that hangs the first time it is given the agent's work to check.
type slowGit struct {
	path   string // the variable that puts it first
	marker string
}

func newSlowGit(t *testing.T) slowGit {
	t.Helper()
	git, err := exec.LookPath("git")
	check.OK(t, err)
	agents, err := tools.AgentBin()
	check.OK(t, err)
	dir := t.TempDir()
	marker := filepath.Join(dir, "reached")
	script := fmt.Sprintf("#!/bin/sh\ncase \" $* \" in *' index-pack '*' --strict '*) mkdir '%s' 2>/dev/null && exec sleep 600;; esac\nexec '%s' \"$@\"\n", marker, git)
	check.OK(t, os.WriteFile(filepath.Join(dir, "git"), []byte(script), 0o700))
	return slowGit{"PATH=" + dir + ":" + agents + ":" + os.Getenv("PATH"), marker}
}

func (g slowGit) reached() bool { return exists(g.marker) }
