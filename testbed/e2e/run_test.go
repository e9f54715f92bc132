package e2e_test

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/traffic"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func TestRunOnALocalRepository(t *testing.T) {
	s := begin(t, scene{noServer: true, script: model.Always(edits(`printf '\033[2Jchecking\n'; `+fixSum, "Add")...), repo: fakegithub.RepoOptions{
		Files: fakegithub.Files{"AGENTS.md": "The root's guide.", "my lib/AGENTS.md": "The library's guide."},
	}})
	base := s.repo.Push(s.maintainer, "release/1", fakegithub.Commit{Files: fakegithub.Files{"my lib/sum.sh": brokenSum, "my lib/test.sh": sumTest}})
	dir := t.TempDir() + "/my project"
	s.localGit("clone", "-q", s.repo.Dir, dir)
	s.localGit("-C", dir, "branch", "release/1", base)

	got := s.invoke(withoutApp(), s.runArgs(dir, `"baseBranch": "release/1", "targetSubdir": "./my lib/"`)...)
	got.expect(0, "Working: making the change", "  $ ", "checking")
	lacks(t, "the progress", got.output(), "\x1b")
	const branch = "moltenhub-fix-the-sum"
	equal(t, "the result", got.stdout.String(), "status=completed workspace= branch="+branch+" pr_url= pr_urls= changed_repos=1\n")
	equal(t, "the parent", s.localGit("-C", dir, "rev-parse", branch+"^"), base+"\n")
	equal(t, "the changed files", s.localGit("-C", dir, "diff", "--name-only", base, branch), "my lib/sum.sh\n")
	equal(t, "the user's checkout", s.localGit("-C", dir, "status", "--short", "--branch"), "## main...origin/main\n")
	contains(t, "what the agent saw", s.turns()[0].Transcript, "Fix the <sum>", "The root's guide.\n\nThe library's guide.")
	equal(t, "requests to GitHub", s.GitHub.Traffic.Count("* /**"), 0)
}

func TestRunOnGitHub(t *testing.T) {
	// A server on the same data directory is no obstacle.
	s := begin(t, scene{settings: "checks: {grace: 10ms}"})
	s.repo.Push(s.maintainer, "develop", fakegithub.Commit{Files: fakegithub.Files{"new": "new"}})

	s.invoke(nil, s.runArgs(s.repo.CloneURL, "")...).expect(0, "status=completed", "pr_url="+s.GitHub.WebURL+"/acme/widgets/pull/2 ")
	token := s.GitHub.PersonalToken(s.maintainer)
	got := s.invoke(withoutApp("GH_TOKEN="+token), s.runArgs(s.repo.CloneURL, `"baseBranch": "develop"`)...)
	got.expect(0, "branch=moltenhub-fix-the-sum-2 ", "/pull/3 ")
	lacks(t, "the output", got.output(), token)

	for i, want := range []string{"moltenhub[bot] into main", "maintainer into develop"} {
		pull := s.repo.Pulls()[i]
		equal(t, "the pull request", pull.Author.Login+" into "+pull.Base(), want)
		equal(t, "the commit's author", pull.Commits()[0].AuthorName, pull.Author.Login)
		equal(t, "sum.sh", pull.File("sum.sh"), fixedSum)
		lacks(t, "the description", pull.Body(), "Closes", "Requested by")
	}
	equal(t, "the server's tasks", len(s.tasks()), 0)
}

func TestRunKeepsTheURLsCredentialsToItself(t *testing.T) {
	s := begin(t, scene{noServer: true, script: model.Always(edits("git remote -v; cat .git/config; env; "+fixSum, "Add")...)})
	token := s.GitHub.Token()
	run := func(login, more string) *invocation {
		got := s.invoke(withoutApp(), s.runArgs(strings.Replace(s.repo.CloneURL, "://", "://"+login+"@", 1), more)...)
		lacks(t, "the output", got.output(), token)
		return got
	}
	run("x-access-token:"+token, "").expect(0, "status=completed")
	run("x-access-token:"+token, `"baseBranch": "gone"`).expectFailure(40, "has no branch `gone`")
	run("x-access-token:x"+token, "").expectFailure(21, "refused the credentials")
	run("x"+token, "").expectFailure(21)
	run("user:a/"+token, "").expectFailure(10, "percent-encoded")
	s.GitHub.Traffic.On(traffic.GitFetch).Fail(traffic.Always, http.StatusBadGateway)
	run("x-access-token:"+token, "").expectFailure(40, "could not be reached", "502")

	for _, request := range s.Model.Requests() {
		lacks(t, "a request to the model", string(request.Body), token)
	}
}

func TestRunRefusesBeforeItPays(t *testing.T) {
	s := begin(t, scene{noServer: true})
	good, empty := s.runArgs(s.repo.CloneURL, ""), t.TempDir()
	s.localGit("init", "-q", empty)
	detached := t.TempDir()
	s.localGit("clone", "-q", s.repo.Dir, detached)
	s.localGit("-C", detached, "checkout", "-q", "--detach")
	missing := s.runArgs(s.GitHub.WebURL+"/acme/missing", "")

	s.invoke(nil, "run").expect(2, "--config")
	s.invoke(nil, "run", "--config", "missing.json").expectFailure(10, "missing.json")
	s.invoke(nil, s.runArgs(s.repo.CloneURL, `"base_branch": "main"`)...).expectFailure(10, "baseBranch")
	s.invoke([]string{s.pathWithGitAlone()}, good...).expectFailure(20, "codex")
	s.invoke([]string{"OPENAI_API_KEY="}, good...).expectFailure(21, "OPENAI_API_KEY")
	s.invoke(withoutApp("GH_TOKEN=dummy-revoked"), good...).expectFailure(21)
	s.invoke(nil, missing...).expectFailure(21, "not installed on acme/missing")
	s.invoke([]string{"MOLTENHUB_DATA_DIR=" + s.tempFile("")}, good...).expectFailure(30, "not a directory")
	s.invoke(withoutApp("GH_TOKEN="+s.GitHub.PersonalToken(s.maintainer)), missing...).expectFailure(40, "acme/missing")
	s.invoke(nil, s.runArgs(empty+"/missing", "")...).expectFailure(40, "not found")
	s.invoke(nil, s.runArgs(empty, "")...).expectFailure(40, "is empty")
	s.invoke(nil, s.runArgs(detached, "")...).expectFailure(40, "HEAD names no branch", "`baseBranch`")
	s.invoke(nil, s.runArgs(s.repo.CloneURL, `"targetSubdir": "sum.sh"`)...).expectFailure(40, "`sum.sh` is not a directory")
	equal(t, "model calls", len(s.Model.Requests()), 0)
}

func TestRunEndings(t *testing.T) {
	prose := []model.Step{model.Say("All done!")}
	s := begin(t, scene{noServer: true, script: inOrder(
		[]model.Step{answers("unchanged", "", "All is well.")},
		[]model.Step{answers("changed", "Add", "I fixed it.")},
		[]model.Step{answers("question", "", "Which sum?")},
		prose, prose,
		fixes(),
	)})
	run := func() *invocation { return s.invoke(nil, s.runArgs(s.repo.CloneURL, "")...) }

	run().expect(0, "All is well.", "status=no_changes ")
	run().expectFailure(50, "no file differs")
	run().expectFailure(50, "Which sum?")
	kept := run().expectFailure(50, "usable result")
	equal(t, "the workspace is kept", exists(kept+"/repo/sum.sh"), true)
	s.GitHub.Traffic.On(traffic.GitPush).Fail(1, http.StatusRequestEntityTooLarge)
	run().expectFailure(60, "too large")
	s.nothingPublished()
	s.GitHub.Traffic.On("POST /repos/*/*/pulls").Fail(1, http.StatusUnprocessableEntity)
	run().expectFailure(70)
}

func TestRunIsInterrupted(t *testing.T) {
	s := begin(t, scene{noServer: true, script: model.Always(slices.Insert(fixes(), 1, model.Hold(nil))...)})
	running := s.launch(nil, s.runArgs(s.repo.CloneURL, "")...)
	s.awaitModel(2)
	jail := descendantsOf(t, running.Process.Pid)
	s.must(running.Process.Signal(os.Interrupt))

	kept := running.finish().expectFailure(130, "interrupted")
	equal(t, "the workspace is kept", exists(kept+"/repo/sum.sh"), true)
	equal(t, "the agent was running", len(jail) > 0, true)
	s.awaitGone(jail)
	s.nothingPublished()
}
