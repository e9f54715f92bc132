package e2e_test

import (
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

const (
	mergePermitted = "ceilings: {auto_merge: true}\n"
	mergeWanted    = "review: {level: low, auto_merge: true, merge_method: rebase}\n"
	putsMerge      = "PUT /repos/*/*/pulls/*/merge"
)

func TestEachReasonNotToMerge(t *testing.T) {
	t.Parallel()
	type move func(*story, *fakegithub.Pull)
	green := func(s *story, pull *fakegithub.Pull) { s.concludeTest(pull, "success") }
	for name, c := range map[string]struct {
		unpermitted bool
		options     fakegithub.PullOptions
		findings    []any
		// before precedes the review. With meanwhile, the check is still
		// running after it, and that happens while the App waits.
		before, meanwhile move
		want              string
	}{
		"no permission": {unpermitted: true, before: green, want: "`ceilings.auto_merge`"},
		"draft":         {options: fakegithub.PullOptions{Draft: true}, before: green, want: "is a draft"},
		"fork":          {options: fakegithub.PullOptions{Fork: true}, before: green, want: "from a fork"},
		"findings":      {findings: []any{nthFault(1)}, before: green, want: "open findings"},
		"unread": {
			options: fakegithub.PullOptions{Files: fakegithub.Files{"large.txt": numberedLines(20000)}}, before: green,
			want: "did not read the whole change",
		},
		"no CI": {before: func(*story, *fakegithub.Pull) {}, want: "have not passed"},
		"red":   {meanwhile: func(s *story, pull *fakegithub.Pull) { s.concludeTest(pull, "failure") }, want: "have not passed"},
		"changes requested, even by a reader": {want: "`reader` has requested changes", before: func(s *story, pull *fakegithub.Pull) {
			green(s, pull)
			pull.Review(s.repo.Collaborator("reader", fakegithub.Read), fakegithub.ChangesRequested, "No.")
		}},
		"branch protection": {want: "Not merged.", before: func(s *story, pull *fakegithub.Pull) {
			green(s, pull)
			s.repo.Protect("main", fakegithub.Protection{Approvals: 1})
		}},
		"new head": {want: "has not been reviewed", meanwhile: func(s *story, pull *fakegithub.Pull) {
			pull.Push(s.maintainer, fakegithub.Commit{Message: "More", Files: fakegithub.Files{"more.txt": "x\n"}})
		}},
		"new head at the last moment": {want: "Not merged.", meanwhile: func(s *story, pull *fakegithub.Pull) {
			gate := s.GitHub.Traffic.On(putsMerge).PauseBefore()
			green(s, pull)
			s.await("the merge to be sent", gate.Reached)
			pull.Push(s.maintainer, fakegithub.Commit{Message: "More", Files: fakegithub.Files{"more.txt": "x\n"}})
			gate.Release()
		}},
		"turned off": {want: "`review.auto_merge`", meanwhile: func(s *story, pull *fakegithub.Pull) {
			s.repo.Push(s.maintainer, "main", fakegithub.Commit{Message: "Merge by hand", Delete: []string{".github/moltenhub.yml"}})
			green(s, pull)
		}},
		"new base": {want: "base branch has changed", meanwhile: func(s *story, pull *fakegithub.Pull) {
			s.repo.Push(s.maintainer, "release", fakegithub.Commit{Message: "Release", Files: fakegithub.Files{"VERSION": "1\n"}})
			pull.Retarget(s.maintainer, "release")
		}},
		"closed unannounced": {want: "was closed", meanwhile: func(s *story, pull *fakegithub.Pull) {
			s.GitHub.Webhooks.Drop("pull_request")
			pull.Close(s.maintainer)
			green(s, pull)
		}},
		"closed": {want: "was closed", meanwhile: func(s *story, pull *fakegithub.Pull) { pull.Close(s.maintainer) }},
	} {
		t.Run(name, func(t *testing.T) {
			sc := scene{script: model.Always(reports(c.findings...)...), settings: mergeWanted, config: mergePermitted}
			if c.unpermitted {
				sc.config = ""
			}
			s := begin(t, sc)
			if c.options.Title = "Add"; c.options.Files == nil {
				c.options.Files = fakegithub.Files{"sum.sh": fixedSum}
			}
			pull := s.repo.OpenPull(s.maintainer, c.options)
			if c.meanwhile == nil {
				c.before(s, pull)
			} else {
				s.concludeTest(pull, "")
			}
			pull.Comment(s.maintainer, "/agent review")
			if c.meanwhile != nil {
				s.awaitComment(pull.Issue, "Not merged yet.")
				c.meanwhile(s, pull)
			}
			contains(t, "the status comment", s.awaitEnd(pull.Issue, 1), c.want)
			equal(t, "the merge", mergeMethodOf(pull), "")
			equal(t, "GitHub was left to refuse", s.GitHub.Traffic.Count(putsMerge) > 0, c.want == "Not merged.")
		})
	}
}

func TestCleanReviewMergesPastItsOwnRequiredCheck(t *testing.T) {
	s := begin(t, scene{script: model.Always(reports()...), settings: mergeWanted, config: mergePermitted})
	s.repo.Protect("main", fakegithub.Protection{Checks: []string{"test", "moltenhub"}})
	pull := s.proposal()
	head := pull.Head()
	s.concludeTest(pull, "success")
	contains(t, "the status comment", s.reviewAfter(pull, func() { pull.Comment(s.maintainer, "/agent review") }), "is merged")
	equal(t, "the merge", mergeMethodOf(pull), "rebase")
	equal(t, "it was pinned", strings.Contains(s.GitHub.Traffic.Requests(putsMerge)[0].Body, head), true)
	equal(t, "the check", s.reviewCheck(head), "success")
}

func TestOwnPullMergesOnlyAfterAWritersApproval(t *testing.T) {
	s := begin(t, scene{script: reviewedBy(model.Always(reports()...)), settings: mergeWanted, config: mergePermitted})
	s.repo.Protect("main", fakegithub.Protection{Checks: []string{"test"}})
	s.command("/agent fix this")
	pull := s.onlyPull()
	pull.Review(s.repo.Collaborator("reader", fakegithub.Read), fakegithub.Approved, "")
	pull.Review(s.GitHub.OtherBot("approver"), fakegithub.Approved, "")
	s.concludeTest(pull, "success")
	s.awaitComment(s.issue, "must approve its latest commit")
	equal(t, "merges tried", s.GitHub.Traffic.Count(putsMerge), 0)

	pull.Review(s.maintainer, fakegithub.Approved, "")
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Done.**", "merged")
	equal(t, "the merge", mergeMethodOf(pull), "rebase")
}
