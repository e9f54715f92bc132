package task

import (
	"slices"

	"github.com/moltenhub-app/moltenhub/runner/proof"
)

// Proof is what the server's own runs have shown about a target.
type Proof struct {
	// Named are the tests that the agent has named since the latest report.
	Named []proof.Test `json:"named,omitempty"`
	// Latest is the newest report, and Tree the files that it is about.
	Latest *proof.Report `json:"latest,omitempty"`
	Tree   string        `json:"tree,omitempty"`
	// Pushed is the report on this task's newest push.
	Pushed *proof.Report `json:"pushed,omitempty"`

	Repairs int `json:"repairs,omitempty"`
	// Declined is what the agent said in place of a repair. It is not asked again.
	Declined string `json:"declined,omitempty"`
	// Rounds counts the reports since the agent's last turn. A branch that moves forces another.
	Rounds int `json:"rounds,omitempty"`
}

// Publish records that the verified files were pushed as a commit.
func (p *Proof) Publish(sha string) {
	if p.Latest != nil {
		report := *p.Latest
		report.Head = sha
		p.Latest, p.Pushed = &report, &report
	}
}

// Carry lets the verdict on a commit stand for another with the same files.
func (p *Proof) Carry(from, to string) {
	if p.Pushed != nil && p.Pushed.Head == from {
		report := *p.Pushed
		report.Head = to
		p.Pushed = &report
	}
}

// Tests returns the tests of the report before that still run, then those named since.
func (p *Proof) Tests(before *proof.Report) []proof.Test {
	var tests []proof.Test
	if before != nil {
		for _, f := range before.Findings {
			if f.Status.Ran() && !slices.Contains(p.Named, f.Test) {
				tests = append(tests, f.Test)
			}
		}
	}
	tests = append(tests, p.Named...)
	return tests[max(0, len(tests)-maxTests):]
}

// Verified reports whether the latest report is about the target's work as it is now.
func (t *Target) Verified() bool { return t.Work.Tree == t.Proof.Tree }

// Pending reports whether the target has a change that is not yet in a pull request.
func (t *Target) Pending() bool { return t.HasWork() || t.Pushes > 0 && !t.HasPull() }

// FailsProof reports whether a pending change failed the server's runs.
func (t *Target) FailsProof() bool {
	return t.Pending() && t.Proof.Latest != nil && t.Proof.Latest.Verdict() == proof.Failed
}

// FailsProof reports whether any target does. Targets are changed together, so none is then offered for merging.
func (t *Task) FailsProof() bool { return slices.ContainsFunc(t.Targets, (*Target).FailsProof) }
