package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

// sumJob runs the sample's test. The default branch would fail it, so it is
// kept to pull requests.
func sumJob() fakegithub.Job { return fakegithub.Job{Name: "test", Run: "./test.sh", PullsOnly: true} }

// flakyJob fails the first time that it runs on a commit.
func flakyJob() fakegithub.Job {
	return fakegithub.Job{Name: "test", Run: `./test.sh && [ "$GITHUB_RUN_ATTEMPT" -gt 1 ]`, PullsOnly: true}
}

// setsOperator is a turn that gives sum.sh an operator. Only + passes the test.
func setsOperator(operator string) []model.Step {
	return edits(fmt.Sprintf(`printf '#!/bin/sh\necho $(($1 %%s $2))\n' '%s' > sum.sh`, operator), "Use another operator")
}

// addsFile is a turn that writes a file whose content is its name.
func addsFile(name string) []model.Step { return edits("echo "+name+" > "+name, "Add "+name) }

// afterGate is a turn that waits for the gate to be closed.
func afterGate(gate <-chan struct{}, turn []model.Step) []model.Step {
	return append([]model.Step{model.Hold(gate)}, turn...)
}

func (s *story) awaitTurns(n int) {
	s.t.Helper()
	s.until(fmt.Sprintf("turn %d", n), func() bool { return len(s.turns()) >= n })
}

// awaitCheck waits for a check on a ref to have a conclusion.
func (s *story) awaitCheck(ref, name, conclusion string) *fakegithub.CheckRun {
	s.t.Helper()
	s.await(fmt.Sprintf("%s to conclude as %s", name, conclusion), func() bool {
		return s.repo.CheckRun(ref, name).State().Conclusion == conclusion
	})
	return s.repo.CheckRun(ref, name)
}

// awaitHandled waits until the server has dealt with the newest delivery of an event.
func (s *story) awaitHandled(event string) {
	s.t.Helper()
	s.await("the deliveries", s.GitHub.Webhooks.Idle)
	all := s.GitHub.Webhooks.Deliveries(event)
	s.until("the outcome of "+event, func() bool {
		var delivery struct{ State string }
		s.must(s.Get(s.t.Context(), "/api/deliveries/"+all[len(all)-1].GUID, &delivery))
		return delivery.State == "done" || delivery.State == "ignored"
	})
}

// awaitNoCheckout waits until no task has a working tree.
func (s *story) awaitNoCheckout() {
	s.t.Helper()
	s.until("the checkouts to go", func() bool {
		trees, err := os.ReadDir(filepath.Join(s.DataDir, "workspaces", "tasks"))
		s.must(err)
		return len(trees) == 0
	})
}

// onDisk is the operator's setting that keeps checkouts where awaitNoCheckout looks.
const onDisk = "workspaces: {preferred_base: ''}\n"

// commitsOf returns the messages of a pull request's commits, newest first.
func commitsOf(pull *fakegithub.Pull) string {
	var messages []string
	for _, commit := range pull.Commits() {
		subject, _, _ := strings.Cut(commit.Message, "\n")
		messages = append(messages, subject)
	}
	return strings.Join(messages, "; ")
}
