package e2e_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/model"
)

// fetched reports whether the server holds any git object.
func (s *story) fetched() (found bool) {
	s.must(filepath.WalkDir(s.DataDir, func(_ string, entry fs.DirEntry, _ error) error {
		found = found || entry != nil && entry.Name() == "objects"
		return nil
	}))
	return found
}

func TestTierOneHasNoCheckout(t *testing.T) {
	const look = `echo "files: $(ls /task /mirrors 2>/dev/null | grep -v :)."; test -w / || echo the root is read-only`
	s := begin(t, scene{
		config:   "sandbox: {repositories: {ACME/widgets: {tier: 1}}}",
		settings: "setup: ['exit 1']\nservices: [{name: db, run: 'exit 1', ready: 'false'}]\nagent: {instructions: Be brief.}\n",
		script: inOrder(
			[]model.Step{model.Shell(look), replies("It subtracts.")},
			[]model.Step{replies("1. Add.")},
			reports(model.Shell(look), faultAt("sum.sh", 2, "Overflow")),
			fixes(),
		),
	})
	s.command("/agent ask why is it -1?")
	answer := s.awaitEnd(s.issue, 1)
	contains(t, "the answer", answer, "It subtracts.")
	lacks(t, "the answer", answer, "Notes")
	contains(t, "what the model was told", s.turns()[0].Transcript, "2 + 3 gives -1.", "Be brief.", "There is no checkout")
	contains(t, "what the model saw", s.printed(), "files: .", "the root is read-only")
	s.command("/agent plan")
	contains(t, "the plan", s.awaitEnd(s.issue, 2), "1. Add.")
	s.command("/agent fix this")
	contains(t, "the refusal", s.awaitEnd(s.issue, 3), "tier 1", "no checkout", "`sandbox.tier`")
	equal(t, "anything was fetched", s.fetched(), false)

	pull := s.proposal()
	s.askReview(pull, "/agent review")
	contains(t, "the reviewer's prompt", s.turns()[2].Prompt, "+echo $(($1 + $2))")
	lacks(t, "what the reviewer saw", s.printed(), "repo")
	equal(t, "the diff was fetched", s.fetched(), true)

	// A change of tier applies from the next task.
	s.Kill()
	s.must(os.WriteFile(filepath.Join(filepath.Dir(s.DataDir), "config.yml"), nil, 0o600))
	s.start()
	s.command("/agent fix this")
	s.awaitEnd(s.issue, 4)
	var tiers []int
	for _, task := range s.tasks() {
		tiers = append(tiers, int(task.Tier))
	}
	if want := []int{2, 1, 1, 1, 1}; !slices.Equal(tiers, want) {
		t.Errorf("the tasks' tiers, newest first: got %v, want %v", tiers, want)
	}
}

// greedy needs more memory than a small jail has.
const greedy = `head -c 600M /dev/zero | tail -n 1 >/dev/null`

func TestSmallLimitsSufficeAndRunningOutIsReported(t *testing.T) {
	s := begin(t, scene{config: "sandbox: {memory: 512MiB, cpus: 1}", script: inOrder(
		fixes(),
		[]model.Step{model.Shell(greedy + "; echo status $?"), replies("It is too large.")},
		// Files in /tmp cannot be killed, so the largest process is, and that is the CLI.
		[]model.Step{model.Shell("head -c 600M /dev/zero >/tmp/large"), replies("It fits.")},
	)})
	s.fix()
	lacks(t, "the status comment", s.issue.BotComments()[0].Body(), "memory")

	s.command("/agent ask does it fit?")
	answer := s.awaitEnd(s.issue, 2)
	// Either the limit holds and is reported, or the task says that this host has none.
	if slices.Contains(s.tasks()[0].Unenforced, "memory") {
		contains(t, "what the model saw", s.printed(), "status 0")
		s.invoke(nil, "doctor").expect(0, "warn  limits", "limits not enforced: memory")
		return
	}
	contains(t, "what the model saw", s.printed(), "status 137")
	contains(t, "the answer", answer, "It is too large.", "ran out of memory", "512 MiB", "`sandbox.memory`")
	equal(t, "notes on memory", strings.Count(answer, "ran out of memory"), 1)

	s.command("/agent ask does a file fit?")
	contains(t, "the failure", s.awaitEnd(s.issue, 3), "The agent ran out of memory", "512 MiB", "raise `sandbox.memory`")
}
