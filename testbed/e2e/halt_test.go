package e2e_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func TestEveryWayToEndTheWorkKillsTheSandbox(t *testing.T) {
	marker := fmt.Sprintf("600.%08d", os.Getpid())
	s := begin(t, scene{config: onDisk, script: model.Always(model.Shell("sleep "+marker), model.Hold(nil))})
	pull := s.repo.OpenPull(s.maintainer, fakegithub.PullOptions{Title: "Add a README", Files: fakegithub.Files{"README": "Sums.\n"}})
	head := pull.Head()
	halt := func(where *fakegithub.Issue, act func(), reason string) {
		t.Helper()
		where.Comment(s.maintainer, "/agent take your time")
		s.until("the agent's command", func() bool { return commandRuns(marker) })
		act()
		s.until("the sandbox to die: "+reason, func() bool { return !commandRuns(marker) })
		stopped := s.tasks()[0]
		equal(t, "status", stopped.Status, "stopped")
		equal(t, "reason", stopped.Note, reason)
	}

	halt(pull.Issue, func() { pull.Close(s.maintainer) }, "The pull request was closed.")
	s.awaitNoCheckout()
	halt(s.issue, func() { s.command("/agent stop") }, "Stopped by maintainer.")
	halt(s.issue, func() { s.issue.Close(s.maintainer) }, "The issue was closed.")
	s.issue.Reopen(s.maintainer)
	halt(s.issue, func() { s.GitHub.Suspend(s.maintainer) }, "The App's installation was suspended.")
	s.GitHub.Unsuspend(s.maintainer)
	halt(s.issue, func() { s.repo.RemoveFromInstallation(s.maintainer) }, "The repository was removed from the App's installation.")
	s.repo.AddToInstallation(s.maintainer)
	halt(s.issue, func() { s.GitHub.Uninstall(s.maintainer) }, "The App was uninstalled.")

	equal(t, "the pull request's head", pull.Head(), head)
	equal(t, "pull requests", len(s.repo.Pulls()), 1)
}
