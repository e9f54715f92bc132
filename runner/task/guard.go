package task

import (
	"slices"
	"time"
)

// StepGuard looks at saved work before anything else does: its size, its secrets
// and its protected files.
const StepGuard Step = "guard"

// FixSecrets is the purpose of a turn that takes secrets out of the work.
const FixSecrets Purpose = "fix-secrets"

// Guard is what the guards know of a target.
type Guard struct {
	// Warned is set while the agent has had its one chance to remove a secret.
	Warned bool `json:"warned,omitempty"`
	// NoWorkflows is set once GitHub has refused a push for its workflow files.
	NoWorkflows bool `json:"no_workflows,omitempty"`
	// Withheld are the files whose edits were kept out of a push.
	Withheld []string `json:"withheld,omitempty"`
	// Patch is those edits as a comment shows them, if they fit one.
	Patch string `json:"patch,omitempty"`
}

// Hold is a pushed commit that CI was told to skip.
type Hold struct {
	Commit string `json:"commit"`
	// ReleasedBy is the writer who has let CI run on it.
	ReleasedBy string `json:"released_by,omitempty"`
	// Signed is the commit that GitHub made for the release, where signatures are required.
	Signed string `json:"signed,omitempty"`
}

// Held reports whether CI is kept off the head of the target's pull request.
// Anyone else's push ends a hold, since that starts CI anyway.
func (t *Target) Held() bool {
	return t.HasOpenPull() && t.Hold.Commit != "" && t.Hold.Commit == t.Head
}

// Released moves the target to the empty commit that starts CI. What was proven
// of the held commit is true of this one, which has the same files.
func (t *Target) Released(sha string, now time.Time) {
	if pushed := t.Proof.Pushed; pushed != nil && pushed.Head == t.Head {
		report := *pushed
		report.Head = sha
		t.Proof.Pushed = &report
	}
	t.MoveTo(sha, now)
	t.Watch.Previous = "" // what ran on a skipped commit is no guide to what will run
}

// AwaitsRelease reports whether all that the task waits for is a writer's release.
func (t *Task) AwaitsRelease() bool {
	return t.Status == Waiting && t.Step == StepChecks && slices.ContainsFunc(t.Targets, func(target *Target) bool {
		return target.Held() && target.Hold.ReleasedBy == ""
	})
}
