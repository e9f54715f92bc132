package task

import (
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
)

// Step is a unit of work that can be repeated without harm.
type Step string

// The steps.
const (
	StepPrepare  Step = "prepare"   // fetch, read the settings, gather the context
	StepFollowUp Step = "follow-up" // put new orders to the agent
	StepAgent    Step = "agent"     // run one turn
	StepSave     Step = "save"      // store the edits
	StepVerify   Step = "verify"    // run the named tests and the verify commands
	StepPublish  Step = "publish"   // push, and open the pull request
	StepChecks   Step = "checks"    // wait for CI's verdict
	StepRepair   Step = "repair"    // tell the agent what is wrong
	StepReview   Step = "review"    // set a review pass
	StepAssess   Step = "assess"    // enter a pass in the ledger
	StepPost     Step = "post"      // post the review
	StepMerge    Step = "merge"     // merge, where everything allows it
)

// Watches reports whether the step only looks and waits. Such steps do not
// count against the limit on running agents.
func (s Step) Watches() bool { return s == StepChecks || s == StepMerge }

// Move is how a step ends.
type Move struct {
	status  Status
	step    Step
	note    string
	ending  Ending
	failure *failure.Error
	until   time.Time
}

// Go moves on to a step.
func Go(step Step) Move { return Move{status: Running, step: step} }

// Wait repeats the step after an event, and no later than until.
func Wait(until time.Time, note string) Move { return Move{status: Waiting, until: until, note: note} }

// Finish ends the task well. The note, if any, is a public sentence.
func Finish(ending Ending, note string) Move { return Move{status: Done, ending: ending, note: note} }

// Stop ends the task on someone's wish. The reason is a public sentence.
func Stop(reason string) Move { return Move{status: Stopped, note: reason} }

// Until returns the end of a wait.
func (m Move) Until() time.Time { return m.until }

const (
	maxSetbacks  = 8
	firstSetback = 2 * time.Second
)

// Setback returns the move for a step that failed: a growing wait if the
// failure is transient and there are tries left, else the end of the task.
func (t *Task) Setback(f *failure.Error, now time.Time) Move {
	// Whoever has just mistyped a host in a terminal should not wait for minutes.
	impatient := t.Source == FromCLI && t.Step == StepPrepare && t.Setbacks > 0
	wait := max(firstSetback<<t.Setbacks, f.RetryAfter)
	switch {
	case f.Kind == failure.Transient && t.early(now):
		wait = max(t.RetryAt.Sub(now), f.RetryAfter)
	case f.Kind != failure.Transient || t.Setbacks >= maxSetbacks || impatient:
		return Move{status: Failed, failure: f}
	}
	return Move{status: Waiting, failure: f, until: now.Add(wait), note: f.Cause + " Trying again shortly."}
}

// early reports whether an event has cut a setback's wait short. Such a try is
// not counted, or a burst of events would use them all up.
func (t *Task) early(now time.Time) bool { return t.Setbacks > 0 && now.Before(t.RetryAt) }

// After returns the task as it is after a move. Orders that have not been put
// to the agent come before publishing, waiting for checks and finishing.
func (t Task) After(m Move, now time.Time) *Task {
	if t.Kind == Change && len(t.Unheard()) > 0 && t.yields(m) {
		if m.status == Failed {
			t.Warn("Before the latest instruction: " + m.failure.Cause)
		}
		m = Go(StepFollowUp)
	}
	t.Timeline = slices.Clone(t.Timeline)
	if m.step != "" || m.status.Ended() {
		t.closeSpan(now)
	}
	if m.step != "" {
		if t.Step.Watches() && !m.step.Watches() {
			m.status = Queued
		}
		t.Step = m.step
	}
	if m.status == Running {
		t.openSpan(now)
	}
	if m.status == Done || t.Step.Watches() {
		t.Workspace = "" // a task that waits for CI holds no checkout
	}
	if m.failure != nil {
		if !t.early(now) {
			t.Setbacks++
		}
		t.RetryAt = m.until
	} else if m.step != "" || m.status == Waiting {
		t.Setbacks, t.RetryAt = 0, time.Time{}
	}
	t.Status, t.Note, t.Ending, t.Failure, t.UpdatedAt = m.status, m.note, m.ending, nil, now
	if m.status == Failed {
		t.Failure = m.failure
	}
	return &t
}

// Begin is the move of a worker that takes the task up.
func Begin() Move { return Move{status: Running} }

func (t *Task) yields(m Move) bool {
	switch m.status {
	case Done:
		return t.Primary().Pull.State == Open
	case Waiting:
		return m.failure == nil && t.Step.Watches()
	case Failed: // the new orders may be the cure
		return t.Step.Watches() || t.Step == StepRepair || t.Step == StepVerify
	default:
		return m.step == StepVerify || m.step == StepPublish || m.step == StepReview || m.step.Watches()
	}
}

func (t *Task) openSpan(now time.Time) {
	if last := len(t.Timeline) - 1; last < 0 || !t.Timeline[last].End.IsZero() {
		t.Timeline = append(t.Timeline, Span{Step: t.Step, Start: now})
	}
}

func (t *Task) closeSpan(now time.Time) {
	if last := len(t.Timeline) - 1; last >= 0 && t.Timeline[last].End.IsZero() {
		t.Timeline[last].End = now
	}
}

// Retry queues a failed or stopped task again at the step where it ended,
// with its saved work and with every allowance renewed.
func (t *Task) Retry(now time.Time) error {
	switch {
	case !t.Status.Ended():
		return failure.New(failure.User, "The task is still at work.", "Wait for it, or use `/agent stop` first.")
	case t.Status == Done:
		return failure.New(failure.User, "The last task finished, so there is nothing to retry.", "Give a new instruction with `/agent`.")
	}
	t.Status, t.Note, t.Failure, t.Setbacks, t.UpdatedAt = Queued, "", nil, 0, now
	t.Turn.Restating = false
	if t.Forgotten {
		t.Step, t.Heard, t.Passes, t.Forgotten = StepPrepare, 0, Passes{Level: t.Passes.Level}, false
		for _, target := range t.Targets {
			target.Guard, target.Patch = Guard{}, "" // they tell of work that is gone
		}
	}
	for _, target := range t.Targets {
		target.Repairs, target.Merges, target.Pull.State = 0, 0, Open
		target.Watch = Watch{Since: now, Expected: target.Watch.Expected, Complete: target.Watch.Complete}
	}
	return nil
}

// ClosePull records what became of a pull request, and reports whether the
// task now has none that is open.
func (t *Task) ClosePull(repo int64, number int, state PullState) (last bool) {
	for _, target := range t.Targets {
		if target.GitHub.ID == repo && target.Pull.Number == number {
			target.Pull.State = state
		}
	}
	return !slices.ContainsFunc(t.Targets, (*Target).HasOpenPull)
}

// PullEnding returns the move for a task whose pull requests are all closed.
func (t *Task) PullEnding() Move {
	switch merged := t.Primary().Pull.State == Merged; {
	case merged && t.Step.Watches() && t.Kind == Review:
		return Finish(Reviewed, "")
	case merged && t.Step.Watches():
		return Finish(Published, "")
	case merged:
		return Stop("The pull request was merged.")
	default:
		return Stop("The pull request was closed.")
	}
}

// Forget drops all that depends on the task's artifacts and workspace. A retry
// then starts from the beginning.
func (t *Task) Forget() {
	t.Workspace, t.Turn, t.Author = "", Turn{}, Author{}
	for _, target := range t.Targets {
		target.Work = Work{}
	}
	t.Forgotten = true
}

// Handover is the moment in which a task was queued, or zero if it is not queued.
type Handover time.Time

// Handover returns that of the task as it is stored.
func (t *Task) Handover() Handover {
	if t.Status != Queued {
		return Handover{}
	}
	return Handover(t.UpdatedAt)
}

// Prompt reports whether the task was taken up at once, so that what its last
// step saw still stands. A clock that is behind the other node's proves nothing.
func (h Handover) Prompt(now time.Time) bool {
	waited := now.Sub(time.Time(h))
	return waited >= 0 && waited < 250*time.Millisecond
}
