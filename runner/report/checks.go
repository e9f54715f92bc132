package report

import (
	"fmt"
	"slices"

	"github.com/moltenhub-app/moltenhub/runner/checks"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/review"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// The App's check run, and the identifiers of its buttons.
const (
	CheckName   = "moltenhub"
	RetryButton = "retry"
	StopButton  = "stop"
)

// Verdict words what CI says.
func Verdict(v checks.Verdict) string {
	switch v.Outcome {
	case checks.Green:
		return fmt.Sprintf("green (%d passed)", v.Passed)
	case checks.Red:
		return "red (" + Checks(v.Failed) + ")"
	case checks.NoCI:
		return "no CI reported"
	case checks.AwaitingApproval:
		return "waiting for approval"
	case checks.Conflicted:
		return "held up by a conflict with the base"
	}
	if len(v.Pending) == 0 {
		return string(v.Outcome)
	}
	return fmt.Sprintf("%s (%s)", v.Outcome, Names(v.Pending))
}

// Waiting says why a task waits for CI.
func Waiting(v checks.Verdict) string {
	switch {
	case v.Outcome == checks.AwaitingApproval:
		return "The checks will not start until someone approves their run."
	case len(v.Missing) > 0:
		return fmt.Sprintf("The base branch requires checks that have not started: %s.", Names(v.Missing))
	case len(v.Pending) == 0:
		return "More checks may yet start."
	}
	return "The checks have not finished."
}

// Checks lists checks by name.
func Checks(list []checks.Check) string {
	names := make([]string, len(list))
	for i, check := range list {
		names[i] = check.Name
	}
	return Names(names)
}

// Check returns the state of a task's check run.
func Check(v View) github.CheckRun {
	t := v.Task
	if t.AwaitsRelease() {
		return heldCheck(v)
	}
	run := github.CheckRun{Status: "completed", Title: Headline(t), Summary: Comment(v)}
	switch {
	case t.Status == task.Failed:
		run.Conclusion = "failure"
	case t.Status == task.Stopped:
		run.Conclusion = "cancelled"
	case t.Status == task.Done || t.Step == task.StepMerge:
		run.Conclusion = conclusion(t)
		if t.Passes.Done > 0 {
			run.Title = "Review: " + reviewVerdict(t.Passes)
		}
	default:
		run.Status = "in_progress"
		if t.Step == task.StepChecks { // the task wakes for each event of CI
			run.Title = "Waiting for the checks"
		}
		// Progress would cost a second write each time.
		if places := t.Places(); len(places) > 0 && len(t.Targets) == 1 {
			run.Summary = fmt.Sprintf("The App's comment on #%d shows the progress.", places[0].Number)
		}
	}
	if t.Status == task.Failed || t.Status == task.Stopped {
		run.Buttons = []github.Button{{ID: RetryButton, Label: "Retry", Description: "Go on from where the task ended"}}
	} else if t.Status != task.Done {
		run.Buttons = []github.Button{{ID: StopButton, Label: "Stop", Description: "End the task and keep its work"}}
	}
	return run
}

// conclusion matches the review. Findings that were repaired after the last
// pass neither fail the check nor let it succeed, since nobody has read the repair.
func conclusion(t *task.Task) string {
	serious := slices.ContainsFunc(t.Passes.Open, func(e review.Entry) bool { return e.Severity != review.Low })
	unreviewed := t.Kind == task.Change && t.Passes.Done > 0 && t.Passes.Reviewed != t.Primary().Head
	switch {
	case serious && !unreviewed:
		return "failure"
	case unreviewed || len(t.Passes.Open) > 0 || len(t.Passes.Answer.Unread) > 0 || t.Ending == task.Asked:
		return "neutral"
	}
	return "success"
}

// SupersededCheck returns the last state of a check run whose commit is no longer the head.
func SupersededCheck(head string) github.CheckRun {
	return github.CheckRun{Status: "completed", Conclusion: "neutral", Title: "Superseded", Summary: "The work goes on at " + head + "."}
}
