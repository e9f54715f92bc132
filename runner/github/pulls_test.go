package github

import (
	"errors"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
)

func TestOpenPullNeverDuplicates(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{})
	head := w.widgets.Push(w.maintainer, "fix/é#1", fakegithub.Commit{Files: fakegithub.Files{"a": "a"}})
	open := func(key string) Pull {
		return check.Must(w.repo.OpenPull(t.Context(), NewPull{Key: key, Title: "Fix", Body: "Why", Head: "fix/é#1", Base: "trunk", Draft: true}))(t)
	}

	w.Traffic.On("POST /repos/*/*/pulls").Skip(1).ApplyThenDrop(1) // the first is the refused draft
	pull := open("first")
	if !pull.Open || pull.Draft || pull.Fork || pull.HeadSHA != head {
		t.Errorf("got %+v, want an ordinary open pull request at %s", pull, head)
	}
	check.Same(t, "number under another key", open("second").Number, pull.Number)

	w.widgets.Pulls()[0].Close(w.maintainer)
	check.Same(t, "number after it was closed", open("first").Number, pull.Number)
	check.Same(t, "pull requests", len(w.widgets.Pulls()), 1)

	check.OK(t, w.repo.EditPull(t.Context(), open("second").Number, "Better"))
	check.Same(t, "body", w.widgets.Pulls()[1].Body(), "Better")
	check.Same(t, "pull requests from the branch", len(check.Must(w.repo.PullsFrom(t.Context(), "fix/é#1"))(t)), 2)
}

func TestAMissingPermissionIsNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{Permissions: map[string]string{"pull_requests": "read"}})
	_, err := w.repo.OpenPull(t.Context(), NewPull{Title: "Fix", Head: "fix", Base: "trunk"})
	check.Failure(t, err, failure.Credentials, "`pull_requests: write`")
}

func TestAForkIsToldApart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{})
	fork := w.widgets.OpenPull(w.User("visitor"), fakegithub.PullOptions{Title: "Fork", Branch: "trunk", Fork: true, Files: fakegithub.Files{"a": "a"}})
	if pull := check.Must(w.repo.Pull(t.Context(), fork.Number))(t); !pull.Fork || pull.HeadRef != "trunk" || pull.Author != "visitor" {
		t.Errorf("got %+v, want the visitor's fork", pull)
	}
}

func TestMerge(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{})
	pull := w.openPull()
	old := pull.Head()
	head := pull.Push(w.maintainer, fakegithub.Commit{Files: fakegithub.Files{"b": "b"}})
	if err := w.repo.Merge(t.Context(), pull.Number, old, "squash", ""); !errors.Is(err, ErrHeadMoved) {
		t.Errorf("got %v, want ErrHeadMoved", err)
	}

	pull.SetDraft(w.maintainer, true)
	if err := w.repo.Merge(t.Context(), pull.Number, head, "squash", ""); !errors.Is(err, ErrNotMergeable) {
		t.Errorf("got %v, want ErrNotMergeable", err)
	}

	pull.SetDraft(w.maintainer, false)
	w.Traffic.On("PUT /repos/*/*/pulls/*/merge").ApplyThenDrop(1)
	check.OK(t, w.repo.Merge(t.Context(), pull.Number, head, "squash", ""))
	_, method := pull.Merged()
	check.Same(t, "method", method, "squash")
}

func TestBranch(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakegithub.Options{})
	scanner := w.OtherBot("scanner")
	w.widgets.Protect("trunk", fakegithub.Protection{Checks: []string{"test"}})
	w.widgets.Protect("release/next", fakegithub.Protection{Ruleset: true, Checks: []string{"scan"}, CheckApp: scanner})
	for name, want := range map[string]Branch{
		"trunk":        {Protected: true, Required: []checks.Required{{Name: "test"}}},
		"release/next": {Protected: true, Required: []checks.Required{{Name: "scan", AppID: scanner.AppID}}},
		"new#1":        {},
	} {
		check.Same(t, name, check.Must(w.repo.Branch(t.Context(), name))(t), want)
	}

	mild := []rule{{Type: "non_fast_forward"}, {Type: "required_signatures"}, {Type: "copilot_code_review"}}
	check.Same(t, "a branch under mild rules", combine(classicBranch{Protected: true}, mild), Branch{NeedsSignatures: true})
}
