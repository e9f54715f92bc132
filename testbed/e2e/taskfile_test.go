package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

const noGrace = "checks: {grace: 10ms}\n"

func TestTaskFileShapesThePullRequest(t *testing.T) {
	s := begin(t, scene{noServer: true, settings: noGrace + "pull_request: {labels: [bot]}", repo: fakegithub.RepoOptions{
		Files: fakegithub.Files{"BACKPRESSURE.md": "\uFEFFThe sum must be right.\r\n"},
	}})
	reader := s.repo.Collaborator("reader", fakegithub.Write)
	// A config.yml in the working directory is not read.
	s.must(os.WriteFile(filepath.Join(filepath.Dir(s.DataDir), "config.yml"), []byte("not: settings"), 0o600))
	s.invoke([]string{"MOLTENHUB_CONFIG="}, s.runArgs(s.repo.CloneURL, `
		// Every word is the author's.
		"repos": ["git@127.0.0.1:acme/widgets.git"], "branch": "master", "libraryTaskName": "Root-Cause-Bug-Fix",
		"commitMessage": "fix: add\n\nAt last.", "prTitle": "Add them", "prBody": "Closes #1",
		"labels": ["BOT", "bug"], "githubHandle": "@reader", "reviewers": ["none", "Reader"]`)...,
	).expect(0, "has no branch `master`, so the work starts from `main`", "branch=moltenhub-root-cause-bug-fix ", "changed_repos=1")

	pull := s.onlyPull()
	equal(t, "the title", pull.Title(), "moltenhub-Add them")
	equal(t, "the commit", strings.TrimSpace(pull.Commits()[0].Message), "fix: add\n\nAt last.")
	contains(t, "the description", pull.Body(), "Closes #1\n\nThis is the summary")
	equal(t, "the labels", fmt.Sprint(pull.Labels()), "[bot bug]")
	equal(t, "the reviewer is asked", slices.Equal(pull.RequestedReviewers(), []*fakegithub.User{reader}), true)
	contains(t, "what the agent saw", s.turns()[0].Transcript, "Fix the reported bug", "Fix the <sum>", "\nThe sum must be right.", "Write fragments.")
}

func TestTaskFileReusesOnlyTheRightBranches(t *testing.T) {
	s := begin(t, scene{noServer: true, settings: noGrace, script: model.Always(edits("echo more >> notes", "Note more")...)})
	for _, branch := range []string{"moltenhub-old", "release", "feature"} {
		s.repo.Push(s.maintainer, branch, fakegithub.Commit{Files: fakegithub.Files{"notes": branch + "\n"}})
	}
	s.repo.Protect("release", fakegithub.Protection{})
	run := func(more string) *invocation { return s.invoke(nil, s.runArgs(s.repo.CloneURL, more)...) }

	run(`"baseBranch": "main", "reuseBranch": true`).expectFailure(10, "other than main")
	run(`"libraryTaskName": "fix-pr-ci-tests"`).expectFailure(10, "baseBranch")
	run(`"libraryTaskName": "nope"`).expectFailure(10, "`nope`", "readme-upkeep")
	run(`"baseBranch": "release", "reuseBranch": true`).expectFailure(40, "`release`, which is protected")
	run(`"baseBranch": "gone", "requiresNonDefaultBranch": true`).expectFailure(40, "no branch `gone`")
	run(`"agentCommand": "/no/such/agent"`).expectFailure(20, "not on the server")
	s.invoke([]string{"HARNESS_AGENT_COMMAND=/no/such/agent"}, s.runArgs(s.repo.CloneURL, "")...).expectFailure(20, "not on the server")
	reader := withoutApp("GH_TOKEN=" + s.GitHub.PersonalToken(s.repo.Collaborator("reader", fakegithub.Read)))
	s.invoke(reader, s.runArgs(s.repo.CloneURL, "")...).expectFailure(21, "may not push to `acme/widgets`")
	equal(t, "model calls", len(s.Model.Requests()), 0)

	run(`"baseBranch": "moltenhub-old", "responseMode": "OFF"`).expect(0, "branch=moltenhub-old ", "/pull/2 ")
	pull := s.onlyPull()
	pull.Comment(s.maintainer, "Please say more.")
	run(`"baseBranch": "moltenhub-old", "libraryTaskName": "resolve-pr-comments", "responseMode": "wenyan_lite"`).expect(0, "branch=moltenhub-old ", "/pull/2 ")
	equal(t, "the base", s.onlyPull().Base(), "main")
	equal(t, "the notes", pull.File("notes"), "moltenhub-old\nmore\nmore\n")
	lacks(t, "the first turn", s.turns()[0].Transcript, "How you word your notes")
	contains(t, "the second turn", s.turns()[1].Transcript, "Please say more.", "semi-classical")

	// Off GitHub there is only the branch.
	dir := t.TempDir()
	s.localGit("clone", "-q", "--bare", s.repo.Dir, dir)
	s.invoke(nil, s.runArgs(dir, `"baseBranch": "feature", "reuseBranch": true`)...).expect(0, "branch=feature ")
	equal(t, "the notes", s.localGit("-C", dir, "show", "feature:notes"), "feature\nmore\n")
	s.localGit("-C", dir, "symbolic-ref", "HEAD", "refs/heads/feature")
	s.invoke(nil, s.runArgs(dir, `"baseBranch": "feature", "reuseBranch": true`)...).expectFailure(40, "the default branch")
}

func TestTaskFileReviews(t *testing.T) {
	s := begin(t, scene{noServer: true, settings: noGrace, config: "ceilings: {auto_merge: true}", script: inOrder(reports(nthFault(1)), reports())})
	s.repo.SetCI(sumJob())
	first := s.proposal()
	review := func(members string) *invocation {
		return s.invoke(nil, "run", "--config", s.tempFile(fmt.Sprintf(`{"repo": %q, "review": {%s}}`, s.repo.CloneURL, members)))
	}
	review(`"headBranch": "gone"`).expectFailure(40, "no open pull request")
	review(`"prNumber": "2", "trigger": "github-notification", "requestedReviewer": "maintainer"`).expectFailure(40, "does not ask `maintainer`")
	review(`"prUrl": "`+s.GitHub.WebURL+`/acme/.github/pull/2"`).expectFailure(10, "one repository")

	review(`"prUrl": "`+first.URL()+`/files", "writeback": "off"`).expect(0, "Wrong for input 1", "status=no_changes ", "pr_url="+first.URL()+" ")
	equal(t, "posted reviews", len(first.BotReviews()), 0)
	lacks(t, "what the reviewer saw", s.turns()[0].Transcript, "How you word your notes")

	second := s.repo.OpenPull(s.maintainer, fakegithub.PullOptions{Title: "Add", Branch: "other", Files: fakegithub.Files{"sum.sh": fixedSum}})
	second.Review(s.repo.Collaborator("approver", fakegithub.Write), fakegithub.Approved, "")
	review(`"headBranch": "other", "autoMerge": true, "mergeMethod": "Rebase"`).expect(0, "no findings")
	equal(t, "posted reviews", len(second.BotReviews()), 1)
	_, method := second.Merged()
	equal(t, "the merge", method, "rebase")
}

func TestOneTaskInSeveralRepositories(t *testing.T) {
	const (
		setUp  = noGrace + "setup: ['echo ready > .ready']\nverify: ['test -f .ready']\n"
		change = "(cd /task/repo-02-node && test -f .ready && " + fixNodeSum + " && %s) && cd /task/repo-03-gadgets && test -f .ready && echo new > notes"
	)
	s := begin(t, scene{noServer: true, settings: noGrace, config: "tasks: {poll: 100ms}", script: inOrder(
		claims(fmt.Sprintf(change, withNodeTests(nodeZero+nodeAdds)), "/task/repo-02-node/sum.test.js", "adds"),
		edits("cd /task/repo-03-gadgets && "+fixSum, "Add here too"),
	)})
	sample := nodeSample()
	sample.Name, sample.Files[".github/moltenhub.yml"], sample.Files[".gitignore"] = "node", setUp, ".ready\n"
	node := s.createRepo(sample)
	gadgets := s.createRepo(fakegithub.RepoOptions{Name: "gadgets", Files: fakegithub.Files{
		"sum.sh": brokenSum, "test.sh": sumTest, ".gitignore": ".ready\n", ".github/moltenhub.yml": setUp,
	}})
	gadgets.SetCI(fakegithub.Job{Name: "test", Run: "./test.sh", PullsOnly: true})

	got := s.invoke(nil, s.runArgs(s.repo.CloneURL, fmt.Sprintf(`"repos": [%q, %q]`, node.CloneURL, gadgets.CloneURL))...)
	got.expect(0, "changed_repos=2")
	equal(t, "pull requests where nothing changed", len(s.repo.Pulls()), 0)
	first, second := node.Pulls()[0], gadgets.Pulls()[0]
	contains(t, "the result", got.stdout.String(), "pr_urls="+first.URL()+","+second.URL()+" ")
	contains(t, "the first description", first.Body(), second.URL(), "`adds`")
	contains(t, "the second description", second.Body(), first.URL())
	lacks(t, "the second description", second.Body(), "`adds`")
	equal(t, "the commits", fmt.Sprint(len(first.Commits()), len(second.Commits())), "1 2")
	equal(t, "the repaired check", gadgets.CheckRun(second.Head(), "test").State().Conclusion, "success")
	equal(t, "turns", len(s.turns()), 2)
	contains(t, "the repair's prompt", s.turns()[1].Prompt, "test in /task/repo-03-gadgets", "2 + 3 gave -1")
}

func TestMultiplex(t *testing.T) {
	s := begin(t, scene{noServer: true, settings: noGrace})
	dir := t.TempDir()
	for name, more := range map[string]string{"a.json": "", "b.JSON": `"baseBranch": "gone"`, "c.json": `"promt": ""`, "d.json": "", "notes.txt": ""} {
		s.must(os.Rename(s.runArgs(s.repo.CloneURL, more)[2], filepath.Join(dir, name)))
	}
	s.invoke(nil, "multiplex", "--config", dir, "--parallel", "0").expect(2, "--parallel")
	s.invoke(nil, "multiplex", "--config", t.TempDir()).expectFailure(10, "no .json file")

	got := s.invoke(nil, "multiplex", "--config", dir, "--config", dir+"/a.json", "--parallel", "2")
	got.expect(40, "[b.JSON] Failure: ", "[c.json] Failure: ", "[d.json] Working")
	lines := strings.Split(strings.TrimSpace(got.stdout.String()), "\n")
	if len(lines) != 4 {
		t.Fatalf("there are %d results, want 4:\n%s", len(lines), got.output())
	}
	contains(t, "the first result", lines[0], "status=completed", "config="+dir+"/a.json")
	contains(t, "the second result", lines[1], "status=failed exit_code=40")
	contains(t, "the third result", lines[2], "status=failed exit_code=10")
	equal(t, "pull requests", len(s.repo.Pulls()), 2)
}

func TestRunSweepsNoLiveWorkspace(t *testing.T) {
	release := make(chan struct{})
	held := slices.Insert(fixes(), 1, model.Hold(release))
	s := begin(t, scene{settings: noGrace, config: "workspaces: {keep: 0s}", script: inOrder(held, held, []model.Step{answers("unchanged", "", "All is well.")})})
	s.command("/agent fix this")
	s.awaitModel(2)
	other := s.launch(nil, s.runArgs(s.repo.CloneURL, "")...)
	s.awaitModel(4)
	workspaces := func() int {
		found, err := filepath.Glob(s.DataDir + "/workspaces*/tasks/*")
		s.must(err)
		return len(found)
	}
	equal(t, "workspaces", workspaces(), 2)
	abandoned := filepath.Join(s.DataDir, "workspaces-run", "tasks", "abandoned")
	s.must(os.Mkdir(abandoned, 0o700))
	s.must(os.Chtimes(abandoned, time.Time{}, time.Now().Add(-time.Hour)))

	s.invoke(nil, s.runArgs(s.repo.CloneURL, "")...).expect(0, "status=no_changes")
	equal(t, "the abandoned workspace is there", exists(abandoned), false)
	equal(t, "workspaces", workspaces(), 2)
	close(release)
	other.finish().expect(0, "status=completed")
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Done.**")
}

func TestLibraryTaskFromAComment(t *testing.T) {
	dir := t.TempDir()
	check.OK(t, os.WriteFile(dir+"/sums.json", []byte(`{"prompt": "Check every sum.", "prTitle": "Check the sums", "labels": ["sums"]}`), 0o600))
	s := begin(t, scene{env: []string{"HARNESS_LIBRARY_DIR=" + dir}, settings: "agent: {response_mode: Caveman_Ultra}"})
	s.command("/agent task Sums and be quick")
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Done.**")
	equal(t, "the title and labels", fmt.Sprint(s.onlyPull().Title(), s.onlyPull().Labels()), "moltenhub-Check the sums[sums]")
	contains(t, "what the agent saw", s.turns()[0].Transcript, "Check every sum.\n\nand be quick", "arrows for cause")

	s.command("/agent task fix-pr-ci-tests")
	s.awaitComment(s.issue, "works on a pull request")
	s.command("/agent task code-review")
	s.awaitComment(s.issue, "Only a pull request can be reviewed")
	s.command("/agent help")
	s.awaitComment(s.issue, "/agent review dismiss MH1")
}
