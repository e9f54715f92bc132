package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/proof"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// The most bytes of commands and their output: in a description or a check, and
// in a comment, which may hold a patch too.
const (
	maxTrials         = 20 << 10
	maxCommentTrials  = 10 << 10
	maxListedFindings = 20
)

// ProofTitle words a report's verdict.
func ProofTitle(r *proof.Report) string {
	switch r.Verdict() {
	case proof.Proven:
		if r.Count(proof.Shows) == 0 {
			return "Proven, but on the base the tests only fail to compile or load"
		}
		return "Proven"
	case proof.Unshown:
		return "Passes, but no test shows the change"
	case proof.Shared:
		return "Not proven: the base fails in the same way"
	case proof.Failed:
		return "Fails"
	}
	if len(r.Findings) == 0 {
		return "Not run: the agent named no test, and no verify command applies"
	}
	return "Not run: none of the tests that the agent named could be run"
}

// Proof returns the proof section for a pull request whose newest commit is head.
func Proof(r *proof.Report, head string) string {
	if r == nil {
		return ""
	}
	verdict := fmt.Sprintf("**%s.** Head %s, base %s.", ProofTitle(r), short(r.Head), short(r.Base))
	if head != r.Head {
		verdict = paragraphs(fmt.Sprintf("**This verdict is for an older commit.** The server has run nothing on %s.", short(head)), verdict)
	}
	var shared string
	if r.HasShared() {
		shared = "What fails both with and without the change is the environment's fault or was there before, so no repair was tried. The change does not mend it."
	}
	return paragraphs("### Proof", verdict, shared,
		section("Tests, as the server ran them", Telling(r.Findings), maxListedFindings, ProofLine),
		section("Deleted tests", r.Weakened.Deleted, maxListed, testName),
		section("Newly skipped tests", r.Weakened.Skipped, maxListed, testName),
		trials(r, slices.Concat(r.Suites, r.Checks), maxTrials))
}

// Telling puts the tests that say nothing about the change last, where a long list is cut.
func Telling(findings []proof.Finding) []proof.Finding {
	rank := func(f proof.Finding) int {
		return -slices.Index([]proof.Status{proof.ShowsByLoading, proof.Shows, proof.Skipped, proof.FailsOnBoth, proof.Fails}, f.Status)
	}
	return slices.SortedStableFunc(slices.Values(findings), func(a, b proof.Finding) int { return cmp.Compare(rank(a), rank(b)) })
}

// quoted is code for what an agent wrote.
func quoted(text string) string {
	const most = 200
	return markdown.Inert(markdown.Code(markdown.Cut(text, most)), 2*most)
}

func testName(t proof.Test) string {
	if t.Name == "" {
		return quoted(t.Path)
	}
	return quoted(t.Name) + " in " + quoted(t.Path)
}

// ProofLine says what became of a test.
func ProofLine(f proof.Finding) string {
	return testName(f.Test) + " " + map[proof.Status]string{
		proof.Shows:          "fails on the base and passes on the head.",
		proof.ShowsByLoading: "passes on the head. On the base it fails only because it does not compile or load.",
		proof.Passes:         "passes without the change too.",
		proof.ReadsSource:    "does not count: it reads a changed file, so it may fail on the base whatever the code does.",
		proof.Unclear:        "passes on the head, but the runs give no sound comparison with the base.",
		proof.Fails:          "**fails on the head.**",
		proof.FailsOnBoth:    "**fails on the base and the head alike.**",
		proof.Skipped:        "**was skipped.**",
		proof.NotFound:       "did not run: the runner found no such test.",
		proof.NotInDiff:      "did not run: its file is not in the change.",
		proof.NotATest:       "did not run: that is not a test file.",
		proof.NoRunner:       "did not run: no runner is known for that file. Set `test.run`.",
		proof.TooMany:        fmt.Sprintf("did not run: only %d test files are.", proof.MaxSuites),
	}[f.Status]
}

// trials shows runs, the failures first, for as long as there is room.
func trials(r *proof.Report, all []proof.Trial, room int) string {
	passes := func(t proof.Trial) bool { return t.Head.ExitCode == 0 }
	all = slices.Concat(slices.DeleteFunc(slices.Clone(all), passes), slices.DeleteFunc(slices.Clone(all), func(t proof.Trial) bool { return !passes(t) }))
	var parts []string
	for i, t := range all {
		text := trial(r, t, true)
		if len(text) > room {
			text = trial(r, t, false)
		}
		if room -= len(text); room < 0 {
			parts = append(parts, "The task's log has "+count(len(all)-i, "more command")+".")
			break
		}
		parts = append(parts, text)
	}
	return paragraphs(parts...)
}

func trial(r *proof.Report, t proof.Trial, withOutput bool) string {
	const most = 4 << 10
	fence := func(lang, text string) string { return markdown.Inert(markdown.Fence(lang, text), most) }
	side := func(name string, run proof.Run) string {
		summary := fmt.Sprintf("%s: exit code %d", name, run.ExitCode)
		if run.Output == "" || !withOutput {
			return summary
		}
		return paragraphs("<details><summary>"+summary+"</summary>", fence("text", run.Output), "</details>")
	}
	command, base := markdown.Cut(t.Command, 1000), ""
	if t.Dir != "" {
		command = "# in " + markdown.Line(t.Dir, maxLine) + "\n" + command
	}
	switch {
	case t.Base != nil && t.File != "":
		base = side("Base "+short(r.Base)+" with only the test changes", *t.Base)
	case t.Base != nil:
		base = side("Base "+short(r.Base), *t.Base)
	}
	return paragraphs(fence("sh", command), side("Head "+short(r.Head), t.Head), base)
}

// WithProof adds a target's proof to the check run on its head. A check whose
// runs leave something for a person to look at does not show success.
func WithProof(run github.CheckRun, t *task.Task, target *task.Target) github.CheckRun {
	r := target.Proof.Pushed
	if r == nil {
		return run
	}
	run.Summary = paragraphs(Proof(r, target.Head), "---", run.Summary)
	if r.Head == target.Head && r.Verdict() != proof.NotRun && !t.FailsProof() {
		run.Title += " · " + ProofTitle(r)
	}
	if run.Conclusion == "success" && (r.HasShared() || r.Weakened.Any()) {
		run.Conclusion = "neutral"
	}
	return run
}

// proofs is what a status comment says of the server's runs: all that failed,
// or else the verdict.
func proofs(t *task.Task) string {
	var parts []string
	for _, target := range t.Targets {
		switch r := target.Proof.Latest; {
		case t.Status == task.Failed && target.FailsProof():
			parts = append(parts, trials(r, r.Faults(), maxCommentTrials/len(t.Targets)))
			if target.HasWork() && (target.Patch != "" || target == t.Primary() && target.HasPull() && t.Step == task.StepVerify) {
				parts = append(parts, "The work is a patch for "+short(target.Head)+". "+cmp.Or(target.Patch, patchElsewhere(t)))
			}
		case t.Ending == task.Offered && r != nil:
			parts = append(parts, proofSummary("the patch", r))
		case target.Proof.Pushed != nil:
			parts = append(parts, proofSummary(short(target.Proof.Pushed.Head), target.Proof.Pushed))
		}
	}
	return paragraphs(parts...)
}

func proofSummary(of string, r *proof.Report) string {
	var weakened []string
	if n := len(r.Weakened.Deleted); n > 0 {
		weakened = append(weakened, "deletes "+count(n, "test"))
	}
	if n := len(r.Weakened.Skipped); n > 0 {
		weakened = append(weakened, "skips "+count(n, "test"))
	}
	text := fmt.Sprintf("Proof of %s: **%s.**", of, ProofTitle(r))
	if len(weakened) > 0 {
		text += " The change " + strings.Join(weakened, " and ") + "."
	}
	return text
}

// ProofFaults lists the tests and commands that a change fails.
func ProofFaults(r *proof.Report) string {
	var names []string
	for _, f := range r.Findings {
		if f.Status == proof.Fails {
			names = append(names, f.Name)
		}
	}
	for _, check := range r.Checks {
		if check.Faulty() {
			names = append(names, check.Command)
		}
	}
	return strings.Join(some(names, maxListed, quoted), ", ")
}
