package e2e_test

import (
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

func TestIssueClosedByTheMergeEndsTheTaskWell(t *testing.T) {
	s := begin(t, scene{})
	s.repo.SetCI(fakegithub.Job{Name: "test", Run: "./test.sh", PullsOnly: true})
	defer s.repo.HoldJobs()()
	s.command("/agent fix this")
	s.awaitComment(s.issue, "running (`test`)")

	// Only the issue's event arrives.
	defer s.GitHub.Webhooks.Hold("pull_request")()
	s.must(s.onlyPull().Merge(s.maintainer))
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Done.**", "merged")
}
