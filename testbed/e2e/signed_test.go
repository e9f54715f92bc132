package e2e_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

func TestSignedCommitHasTheAgentsTreeAndSurvivesACrash(t *testing.T) {
	const makes = `sed -i 's/ - / + /' sum.sh && printf '#!/bin/sh\r\n' > run && chmod +x run && ln -s sum.sh link &&
		printf '\0\377\1' > blob.bin && echo accent > 'é x.txt' && : > empty && rm -r gone.txt was-dir && echo file > was-dir &&
		chmod -x test.sh && mkdir many && for i in $(seq 3); do seq "$i" 30000 > "many/$i"; done`
	s := begin(t, scene{
		script: inOrder(edits(makes, "Add instead of subtracting")),
		repo:   fakegithub.RepoOptions{Files: fakegithub.Files{"gone.txt": "gone\n", "was-dir/inner": "inner\n"}},
	})
	s.repo.RequireSignatures("main", true)
	pushed := s.GitHub.Traffic.On("POST /**/git-receive-pack").PauseAfter()
	s.command("/agent fix this")
	s.await("the push", pushed.Reached)
	s.Kill()
	pushed.Abort()
	s.start()
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Done.**")

	commits := s.onlyPull().Commits()
	equal(t, "commits", len(commits), 1)
	equal(t, "branches", len(s.repo.Branches()), 2)
	equal(t, "commits made through the API", s.GitHub.Traffic.Count("POST /repos/*/*/git/commits"), 1)
	equal(t, "signed", s.repo.Signed(commits[0].SHA), true)

	byHand := exec.CommandContext(t.Context(), "sh", "-c", `git clone -q "$1" . && `+makes+` && git add -A && git write-tree`, "sh", s.repo.Dir)
	byHand.Dir = t.TempDir()
	tree, err := byHand.Output()
	s.must(err)
	equal(t, "the tree", commits[0].Tree, strings.TrimSpace(string(tree)))
}

func TestUnseenSignatureRuleAndRefusalToSign(t *testing.T) {
	s := begin(t, scene{script: inOrder(
		edits(fixSum, "Add instead of subtracting"),
		edits(`echo latin > "$(printf 'caf\351')"`, "Add a name that is not UTF-8"),
	)})
	s.repo.RequireSignatures("moltenhub-1-sum-subtracts", false)
	s.repo.SetSigning(false)
	s.command("/agent fix this")
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Failed.**", "GitHub did not sign the commit")
	s.nothingPublished()

	s.repo.SetSigning(true)
	s.command("/agent retry")
	s.awaitComment(s.issue, "**Done.**")
	pull := s.onlyPull()
	head := pull.Head()
	equal(t, "signed", s.repo.Signed(head), true)

	// JSON cannot carry this name, so the trees differ.
	pull.Comment(s.maintainer, "/agent add a file")
	contains(t, "the status comment", s.awaitEnd(pull.Issue, 1), "**Failed.**", "has the tree", "instead of")
	equal(t, "the head", pull.Head(), head)
}
