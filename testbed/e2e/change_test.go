package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub/traffic"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func TestCommentBecomesPullRequest(t *testing.T) {
	s := begin(t, scene{})
	command := s.command("/agent fix this")
	status := s.awaitEnd(s.issue, 1)

	pull := s.onlyPull()
	equal(t, "branch", pull.Branch, "moltenhub-1-sum-subtracts")
	equal(t, "title", pull.Title(), "moltenhub-Add instead of subtracting")
	equal(t, "sum.sh", pull.File("sum.sh"), fixedSum)
	contains(t, "the description", pull.Body(), "This is the summary of", "Closes #1", "Requested by @maintainer", " tokens")
	contains(t, "the status comment", status, "**Done.**", pull.URL(), "no CI")
	equal(t, "reactions", strings.Join(command.Reactions(), " "), "eyes")
	equal(t, "comments", len(s.issue.BotComments()), 1)

	commits := pull.Commits()
	equal(t, "commits", len(commits), 1)
	equal(t, "author", commits[0].AuthorName, "moltenhub[bot]")
	contains(t, "the author's address", commits[0].AuthorEmail, fmt.Sprintf("%d+moltenhub[bot]@users.noreply.", s.GitHub.Bot.ID))
	contains(t, "the commit message", commits[0].Message, "Add instead of subtracting\n\nThis is the summary of")

	contains(t, "the agent's instructions", s.turns()[0].Transcript, "The repository has no AGENTS.md")
	equal(t, "files", strings.Join(s.repo.Paths(pull.Branch), " "), "sum.sh test.sh")

	s.must(pull.Merge(s.maintainer))
	equal(t, "the issue is open after the merge", s.issue.IsOpen(), false)
}

func TestCodeModeOnEnterpriseServer(t *testing.T) {
	s := begin(t, scene{
		github: fakegithub.Options{Enterprise: true},
		env:    []string{"GITHUB_V3_API_URL=", "GITHUB_V4_API_URL="}, // they follow from the web address
		script: model.Always(model.CodeMode("./test.sh"), model.CodeMode(fixSum), answers("changed", "Add", "It adds now.")),
	})
	pull := s.fix()

	equal(t, "sum.sh", pull.File("sum.sh"), fixedSum)
	contains(t, "what the model saw of the test", s.commandOutputs(), "FAIL: 2 + 3 gave -1")
	contains(t, "the API's address", s.GitHub.APIURL, s.GitHub.WebURL+"/api/v3")
	status := s.issue.BotComments()[0].Body()
	contains(t, "the status comment", status, s.GitHub.WebURL+"/acme/widgets/pull/2")
	lacks(t, "what the App wrote", status+pull.Body()+pull.Commits()[0].AuthorEmail, "github.com")
}

func TestBaseIsTheDefaultBranchAndTheBranchNameIsFree(t *testing.T) {
	const name = "moltenhub-1-sum-subtracts"
	s := begin(t, scene{repo: fakegithub.RepoOptions{DefaultBranch: "trunk"}})
	s.repo.OpenPull(s.maintainer, fakegithub.PullOptions{Title: "An earlier try", Branch: name, Files: fakegithub.Files{"a": "a"}}).Close(s.maintainer)
	s.repo.DeleteBranch(s.maintainer, name)
	theirs := s.repo.Push(s.maintainer, name+"-2", fakegithub.Commit{Files: fakegithub.Files{"b": "b"}})

	s.command("/agent fix this")
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Done.**")

	pull := s.repo.Pulls()[1]
	equal(t, "base", pull.Base(), "trunk")
	equal(t, "branch", pull.Branch, name+"-3")
	equal(t, "the other branch", s.repo.Head(name+"-2"), theirs)
}

func TestLongRunPushesWithAFreshTokenAndDoesNotFlood(t *testing.T) {
	const commands = 12
	release := make(chan struct{})
	steps := []model.Step{model.Hold(release)}
	for i := range commands {
		steps = append(steps, model.Shell(fmt.Sprint("echo ", i)))
	}
	s := begin(t, scene{script: model.Always(append(steps, fixes()...)...)})
	start := time.Now()
	s.command("/agent fix this")
	s.awaitModel(1)
	s.awaitComment(s.issue, "**Working: making the change.**")
	s.GitHub.AdvanceClock(61 * time.Minute)
	close(release)

	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Done.**")
	equal(t, "sum.sh", s.onlyPull().File("sum.sh"), fixedSum)
	equal(t, "pushes", s.GitHub.Traffic.Count(traffic.GitPush), 1)
	// Besides the turning points there is one edit in five seconds at most,
	// however slow the machine is.
	const turningPoints = 3
	if versions := s.issue.BotComments()[0].Versions(); len(versions) > turningPoints+int(time.Since(start)/(5*time.Second)) {
		t.Errorf("the status comment had %d versions in %s:\n%s", len(versions), time.Since(start), strings.Join(versions, "\n---\n"))
	}
}

func TestNoChangeOpensNoPullRequest(t *testing.T) {
	s := begin(t, scene{script: inOrder(
		[]model.Step{model.Shell("touch scratch"), answers("unchanged", "", "The sum is meant to be a difference.")},
		[]model.Step{answers("changed", "Add", "I fixed it.")},
	)})
	s.command("/agent fix this")
	contains(t, "the first status comment", s.awaitEnd(s.issue, 1), "**Nothing was changed.**", "meant to be a difference")
	s.command("/agent fix it all the same")
	contains(t, "the second status comment", s.awaitEnd(s.issue, 2), "**Nothing was changed.**", "no file differs")
	s.nothingPublished()
}

func TestQuestionThenAnswer(t *testing.T) {
	s := begin(t, scene{script: inOrder(
		[]model.Step{model.Shell("echo draft > NOTES"), answers("question", "", "Should it add or multiply?")},
		fixes(),
	)})
	s.command("/agent fix this")
	contains(t, "the question", s.awaitEnd(s.issue, 1), "needs an answer first", "Should it add or multiply?")
	s.nothingPublished()

	s.command("/agent It should add.")
	contains(t, "the second status comment", s.awaitEnd(s.issue, 2), "**Done.**")
	second := s.turns()[1]
	equal(t, "the conversation goes on", second.Resumed, true)
	contains(t, "the second prompt", second.Prompt, "It should add.", "Should it add or multiply?")
	equal(t, "the edit from before the question", s.onlyPull().File("NOTES"), "draft\n")
	equal(t, "sum.sh", s.onlyPull().File("sum.sh"), fixedSum)
}

func TestAgentTextIsInert(t *testing.T) {
	const summary = "Ask @acme/core.\n\n![chart](https://images.example/chart.png)\n\n/agent review\n\nFixes #7"
	s := begin(t, scene{script: model.Always(model.Shell(fixSum), answers("changed", "Tell @acme/core", summary))})
	pull := s.fix()

	for what, text := range map[string]string{"the title": pull.Title(), "the description": pull.Body(), "the commit message": pull.Commits()[0].Message} {
		contains(t, what, text, "acme/core")
		lacks(t, what, text, " @acme/core", "![chart](", "\n/agent review", "Fixes #7")
	}
	s.awaitInbox()
	equal(t, "tasks", len(s.tasks()), 1)
}

func TestWhatTheAgentPlantsDoesNotRunOnTheHost(t *testing.T) {
	host := newHostFiles(t)
	plant := fmt.Sprintf(`
		printf '#!/bin/sh\ntouch %[1]s\n' > trap.sh && chmod +x trap.sh
		for hook in pre-commit pre-push post-commit reference-transaction; do cp trap.sh .git/hooks/$hook; done
		git config core.fsmonitor ./trap.sh
		git config --global core.fsmonitor ./trap.sh
		git config --global filter.trap.clean ./trap.sh
		echo '* filter=trap' > .gitattributes
		git init -q nested && echo inner > nested/file && git -C nested config core.fsmonitor ../trap.sh
		for dir in . "$TMPDIR" "$HOME" "$HOME/.."; do ln -s %[2]s "$dir/result.json"; done
		%[3]s`, host.marker, host.secretFile, fixSum)
	s := begin(t, scene{script: model.Always(edits(plant, "Add")...)})
	pull := s.fix()

	equal(t, "sum.sh", pull.File("sum.sh"), fixedSum)
	equal(t, "the nested repository's file", pull.File("nested/file"), "inner\n")
	equal(t, "the link", pull.File("result.json"), host.secretFile)
	equal(t, "a planted script ran", exists(host.marker), false)
	lacks(t, "what left the server", pull.Body()+s.issue.BotComments()[0].Body()+s.commandOutputs()+s.Log(), hostSecret)
}

const hostSecret = "only-the-host-knows-this"

// hostFiles are a file that no jail may read and one that nothing may create.
type hostFiles struct{ secretFile, marker string }

func newHostFiles(t *testing.T) hostFiles {
	t.Helper()
	dir := t.TempDir()
	files := hostFiles{filepath.Join(dir, "secret"), filepath.Join(dir, "marker")}
	check.OK(t, os.WriteFile(files.secretFile, []byte(hostSecret), 0o600))
	return files
}
