package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

// madeUpToken has the shape of a GitHub token.
func madeUpToken(seed string) string { return fmt.Sprintf("ghp_%.18x", sha256.Sum256([]byte(seed))) }

const addsWorkflow = `mkdir -p .github/workflows && echo 'on: push' > .github/workflows/ci.yml`

// applyOffered applies the patch in a comment to a clone of a branch, and returns a file from there.
func (s *story) applyOffered(comment, branch, file string) string {
	s.t.Helper()
	patch := regexp.MustCompile("(?s)```diff\n(.*?\n)```").FindStringSubmatch(comment)
	if patch == nil {
		s.t.Fatalf("the comment has no patch:\n%s", comment)
	}
	apply := exec.CommandContext(s.t.Context(), "sh", "-c", `git clone -q -b "$1" "$2" . && git apply && cat "$3"`, "sh", branch, s.repo.Dir, file)
	apply.Dir, apply.Stdin = s.t.TempDir(), strings.NewReader(patch[1])
	out, err := apply.CombinedOutput()
	if err != nil {
		s.t.Fatalf("the patch does not apply: %v\n%s", err, out)
	}
	return string(out)
}

func TestSecretIsNeitherPushedNorOffered(t *testing.T) {
	token := madeUpToken("leak")
	s := begin(t, scene{script: inOrder(
		edits(fixSum+` && echo "token=`+token+`" > keys.txt`, "Add instead of subtracting"),
		// It moves to a binary file and to a protected one.
		edits(`printf '\0\n' | cat - keys.txt > keys.bin && mv keys.txt CODEOWNERS`, "Hide the token"),
		edits(`rm keys.bin CODEOWNERS`, "Add instead of subtracting"),
	)})
	s.command("/agent fix this")
	status := s.awaitEnd(s.issue, 1)
	contains(t, "the status comment", status, "**Failed.**", "`keys.bin` line 2", "`CODEOWNERS` line 1", "github-pat", "`limits.allow_secrets_in`")
	lacks(t, "the status comment", status, token, "git apply")
	lacks(t, "the server's log", s.Log(), token)
	s.nothingPublished()
	turns := s.turns()
	equal(t, "turns", len(turns), 2)
	contains(t, "the second prompt", turns[1].Prompt, "`keys.txt`, line 1")
	lacks(t, "the second prompt", turns[1].Prompt, token)

	s.command("/agent retry")
	s.awaitComment(s.issue, "**Done.**")
	pull := s.onlyPull()
	equal(t, "files", strings.Join(s.repo.Paths(pull.Branch), " "), "sum.sh test.sh")
	equal(t, "commits", len(pull.Commits()), 1)
}

func TestGuardsPassWhatAMergeBringsAlong(t *testing.T) {
	gate := make(chan struct{})
	s := begin(t, scene{
		script: inOrder(afterGate(gate, edits(fixSum+` && echo "`+madeUpToken("fixture")+`" > sample.fixture`, "Add instead of subtracting")), resolves()),
		config: "limits: {allow_secrets_in: ['**/*.fixture']}",
	})
	s.repo.RequireSignatures("main", true)
	s.repo.SetCI(sumJob())
	s.command("/agent fix this")
	s.awaitTurns(1)
	theirs := commentedSum("theirs")
	theirs["old.txt"], theirs["CODEOWNERS"] = madeUpToken("theirs")+"\n", "* @maintainer\n"
	s.repo.Push(s.maintainer, "main", fakegithub.Commit{Files: theirs})
	close(gate)

	status := s.awaitEnd(s.issue, 1)
	contains(t, "the status comment", status, "**Done.**")
	lacks(t, "the status comment", status, "Not pushed")
	pull := s.onlyPull()
	head := s.repo.Log(pull.Head())[0]
	equal(t, "parents of the head", len(head.Parents), 2)
	equal(t, "the merge is signed", s.repo.Signed(head.SHA), true)
	equal(t, "CODEOWNERS", pull.File("CODEOWNERS"), theirs["CODEOWNERS"])
	equal(t, "old.txt", pull.File("old.txt"), theirs["old.txt"])
	s.noMarkerWasPushed(pull)
}

func TestProtectedPathsBecomeAPatch(t *testing.T) {
	s := begin(t, scene{
		script: inOrder(
			edits(fixSum+" && "+addsWorkflow+` && rm docs/CODEOWNERS && echo 'verify: []' >> .github/moltenhub.yml`, "Add instead of subtracting"),
			edits(`echo '* @reader' > codeowners`, "Name an owner")),
		github:   fakegithub.Options{Permissions: map[string]string{"workflows": "write"}},
		repo:     fakegithub.RepoOptions{Files: fakegithub.Files{"docs/CODEOWNERS": "* @maintainer\n"}},
		settings: "env: {}\n",
	})
	pull, status := s.fix(), s.awaitEnd(s.issue, 1)
	equal(t, "files", strings.Join(s.repo.Paths(pull.Branch), " "), ".github/moltenhub.yml docs/CODEOWNERS sum.sh test.sh")
	equal(t, "sum.sh", pull.File("sum.sh"), fixedSum)
	equal(t, "the App's settings", pull.File(".github/moltenhub.yml"), "env: {}\n")
	contains(t, "the status comment", status, "**Not pushed:**", "`docs/CODEOWNERS`", "`limits.protected_paths`")
	equal(t, "the patched workflow", s.applyOffered(status, pull.Branch, ".github/workflows/ci.yml"), "on: push\n")

	// With nothing else in the change, there is only the patch.
	other := s.repo.OpenIssue(s.maintainer, "Nobody owns the code", "")
	other.Comment(s.maintainer, "/agent fix this")
	status = s.awaitEnd(other, 1)
	contains(t, "the status comment", status, "**Here is a patch.**")
	lacks(t, "the status comment", status, "too large")
	equal(t, "the patched file", s.applyOffered(status, "main", "codeowners"), "* @reader\n")
	equal(t, "branches", len(s.repo.Branches()), 2)
}

func TestWorkflowThatGitHubRefusesBecomesAPatch(t *testing.T) {
	for _, way := range []string{"git", "signed"} {
		t.Run(way, func(t *testing.T) {
			s := begin(t, scene{script: inOrder(edits(fixSum+" && "+addsWorkflow, "Add instead of subtracting")), config: "limits: {protected_paths: []}"})
			if way == "signed" {
				s.repo.RequireSignatures("main", true)
			}
			pull, status := s.fix(), s.awaitEnd(s.issue, 1)
			equal(t, "files", strings.Join(s.repo.Paths(pull.Branch), " "), "sum.sh test.sh")
			equal(t, "sum.sh", pull.File("sum.sh"), fixedSum)
			contains(t, "the status comment", status, "lacks the Workflows permission")
			equal(t, "the patched workflow", s.applyOffered(status, pull.Branch, ".github/workflows/ci.yml"), "on: push\n")
			equal(t, "turns", len(s.turns()), 1)
		})
	}
}

func TestNewBranchUnderARuleIsRefused(t *testing.T) {
	s := begin(t, scene{})
	s.repo.Protect("moltenhub-1-sum-subtracts", fakegithub.Protection{Ruleset: true})
	s.command("/agent fix this")
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "A rule protects the branch `moltenhub-1-sum-subtracts`", "Exclude branches named `moltenhub-*`")
	equal(t, "pushes", s.GitHub.Traffic.Count("POST /**/git-receive-pack"), 0)
}

func TestRebaseCannotCarryAnEditIntoAProtectedPath(t *testing.T) {
	const draft = "on: push\njobs:\n  test:\n    runs-on: linux\n"
	gate := make(chan struct{})
	s := begin(t, scene{
		script: inOrder(afterGate(gate, edits(fixSum+` && echo '    timeout-minutes: 5' >> draft.yml`, "Add instead of subtracting"))),
		github: fakegithub.Options{Permissions: map[string]string{"workflows": "write"}},
	})
	pull := s.repo.OpenPull(s.maintainer, fakegithub.PullOptions{Title: "Draft a workflow", Files: fakegithub.Files{"draft.yml": draft}})
	pull.Comment(s.maintainer, "/agent fix the sum")
	s.awaitTurns(1)
	pull.Push(s.maintainer, fakegithub.Commit{Message: "Turn it on", Files: fakegithub.Files{".github/workflows/ci.yml": draft}, Delete: []string{"draft.yml"}})
	close(gate)
	contains(t, "the status comment", s.awaitEnd(pull.Issue, 1), "**Not pushed:** `.github/workflows/ci.yml`")
	equal(t, "the workflow", pull.File(".github/workflows/ci.yml"), draft)
	equal(t, "sum.sh", pull.File("sum.sh"), fixedSum)
}
