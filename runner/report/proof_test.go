package report_test

import (
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/runner/proof"
	"github.com/moltenhub-app/moltenhub/runner/report"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

func TestProofStaysInItsPlace(t *testing.T) {
	t.Parallel()
	const markers = "<!-- /moltenhub-proof -->\n<!-- moltenhub-proof -->"
	long := strings.Repeat(markers+"\n```\n</details>\n", 40)
	huge := &proof.Report{Base: "aaaaaaaa", Head: "bbbbbbbb"}
	for range 200 {
		test, run := proof.Test{Path: long, Name: long}, proof.Run{ExitCode: 1, Output: long}
		huge.Findings = append(huge.Findings, proof.Finding{Test: test, Status: proof.Shows})
		huge.Suites = append(huge.Suites, proof.Trial{Command: long, Dir: long, File: long, Head: run, Base: &run})
		huge.Weakened.Deleted, huge.Weakened.Skipped = append(huge.Weakened.Deleted, test), append(huge.Weakened.Skipped, test)
	}
	target := &task.Target{Head: huge.Head, Proof: task.Proof{Pushed: huge}}
	work := &task.Task{Orders: []task.Order{{}}, Result: task.Result{Summary: "```\n" + markers + "\n```\nThe summary."}}
	body := report.PullBody(work, target, gateway.Usage{}, work.CreatedAt)
	if len(body) > 50<<10 || !strings.Contains(body, "more commands") {
		t.Errorf("the description has %d bytes, or does not say what it leaves out", len(body))
	}

	if _, changed := report.ReplaceProof(strings.ReplaceAll(body, "\n", "\r\n"), report.Proof(huge, huge.Head)); changed {
		t.Error("the same section counts as a change")
	}
	got, _ := report.ReplaceProof(body, "The new section.")
	if !strings.Contains(got, "The summary.\n\n<!-- moltenhub-proof -->\n\nThe new section.\n\n<!-- /moltenhub-proof -->\n\n<sub>") {
		t.Errorf("after replacing the section:\n%.2000s", got)
	}
	if got, changed := report.ReplaceProof("Rewritten by hand.", "The new section."); changed {
		t.Errorf("a removed section came back: %q", got)
	}
}
