package task_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// runningAt returns a change on issue 7 that has heard its order.
func runningAt(step task.Step) *task.Task {
	t := task.New("id", task.Request{
		Kind: task.Change, Source: task.FromGitHub, Order: task.Order{Text: "fix this"},
		Subject: task.Subject{Number: 7, Title: "Sum subtracts"}, Targets: []task.Location{{GitHub: task.Repo{ID: 1}}},
	}, noon)
	t.Status, t.Step, t.Heard, t.Workspace = task.Running, step, 1, "w"
	return t
}

func TestAfter(t *testing.T) {
	t.Parallel()
	type state struct {
		Status    task.Status
		Step      task.Step
		Workspace string
	}
	failed := new(task.Task).Setback(failure.New(failure.Agent, "", ""), noon)
	for name, c := range map[string]struct {
		from    task.Step
		unheard bool
		move    task.Move
		want    state
	}{
		"work goes on":                     {task.StepAgent, false, task.Go(task.StepSave), state{task.Running, task.StepSave, "w"}},
		"watching holds no checkout":       {task.StepPublish, false, task.Go(task.StepChecks), state{task.Running, task.StepChecks, ""}},
		"work after watching queues":       {task.StepChecks, false, task.Go(task.StepRepair), state{task.Queued, task.StepRepair, "w"}},
		"success frees the checkout":       {task.StepSave, false, task.Finish(task.Unchanged, ""), state{task.Done, task.StepSave, ""}},
		"failure keeps it":                 {task.StepAgent, false, failed, state{task.Failed, task.StepAgent, "w"}},
		"an order waits for the save":      {task.StepAgent, true, task.Go(task.StepSave), state{task.Running, task.StepSave, "w"}},
		"an order comes before publishing": {task.StepSave, true, task.Go(task.StepPublish), state{task.Running, task.StepFollowUp, "w"}},
		"an order comes before finishing":  {task.StepSave, true, task.Finish(task.Asked, ""), state{task.Running, task.StepFollowUp, "w"}},
		"an order comes before waiting":    {task.StepChecks, true, task.Wait(noon, ""), state{task.Queued, task.StepFollowUp, "w"}},
		"a stop comes before an order":     {task.StepAgent, true, task.Stop(""), state{task.Stopped, task.StepAgent, "w"}},
	} {
		before := runningAt(c.from)
		if c.unheard {
			before.Orders = append(before.Orders, task.Order{Text: "and this"})
		}
		after := before.After(c.move, noon)
		if got := (state{after.Status, after.Step, after.Workspace}); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

// A transaction may run again, so a move must leave the task it starts from alone.
func TestTimeline(t *testing.T) {
	t.Parallel()
	at := func(minute time.Duration) time.Time { return noon.Add(minute * time.Minute) }
	begun := runningAt(task.StepAgent).After(task.Begin(), at(0)).After(task.Begin(), at(1))
	done := begun.After(task.Go(task.StepSave), at(2)).After(task.Finish(task.Unchanged, ""), at(3))

	want := []task.Span{{Step: task.StepAgent, Start: at(0), End: at(2)}, {Step: task.StepSave, Start: at(2), End: at(3)}}
	if diff := cmp.Diff(want, done.Timeline); diff != "" {
		t.Errorf("the timeline (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]task.Span{{Step: task.StepAgent, Start: at(0)}}, begun.Timeline); diff != "" {
		t.Errorf("the earlier task's timeline (-want +got):\n%s", diff)
	}
}

func TestOnlyTransientFailuresAreTriedAgain(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		source  task.Source
		failure failure.Error
		want    []float64 // the pauses, in seconds
	}{
		"transient":     {task.FromGitHub, failure.Error{Kind: failure.Transient}, []float64{2, 4, 8, 16, 32, 64, 128, 256}},
		"asked to wait": {task.FromGitHub, failure.Error{Kind: failure.Transient, RetryAfter: time.Minute}, []float64{60, 60, 60, 60, 60, 64, 128, 256}},
		"in a terminal": {task.FromCLI, failure.Error{Kind: failure.Transient}, []float64{2}},
		"credentials":   {task.FromGitHub, failure.Error{Kind: failure.Credentials}, nil},
	} {
		now := runningAt(task.StepPrepare)
		now.Source = c.source
		var pauses []float64
		for at := noon; !now.Status.Ended() && len(pauses) < 100; at = now.RetryAt {
			move := now.Setback(&c.failure, at)
			if now = now.After(task.Begin(), at).After(move, at); now.Status == task.Waiting {
				pauses = append(pauses, move.Until().Sub(at).Seconds())
			}
		}
		if !cmp.Equal(pauses, c.want) || now.Failure != &c.failure {
			t.Errorf("%s: paused %v and ended with %v, want %v and the failure", name, pauses, now.Failure, c.want)
		}
	}
}

func TestEventsDuringARateLimitUseUpNoTries(t *testing.T) {
	t.Parallel()
	now, reset := runningAt(task.StepChecks), noon.Add(30*time.Minute)
	for at := noon; at.Before(reset); at = at.Add(time.Minute) {
		move := now.Setback(&failure.Error{Kind: failure.Transient, RetryAfter: reset.Sub(at)}, at)
		if now = now.After(move, at); now.Status != task.Waiting || now.Setbacks != 1 || !move.Until().Equal(reset) {
			t.Fatalf("at %s the task is %s until %s, after %d setbacks", at, now.Status, move.Until(), now.Setbacks)
		}
	}
}

func TestRetry(t *testing.T) {
	t.Parallel()
	running := runningAt(task.StepAgent)
	for _, refused := range []*task.Task{running, running.After(task.Finish(task.Published, ""), noon)} {
		if err := refused.Retry(noon); !failure.Is(err, failure.User) {
			t.Errorf("a task that is %s: got %v, want a refusal", refused.Status, err)
		}
	}

	stopped := running.After(task.Stop("Stopped."), noon)
	stopped.Setbacks, stopped.Turn.Restating, stopped.Primary().Repairs = 8, true, 3
	if err := stopped.Retry(noon); err != nil || stopped.Status != task.Queued || stopped.Step != task.StepAgent || stopped.Note != "" {
		t.Errorf("got %v and %+v, want it queued at the agent", err, stopped)
	}
	if stopped.Setbacks != 0 || stopped.Turn.Restating || stopped.Primary().Repairs != 0 {
		t.Errorf("the allowances were not renewed: %+v", stopped)
	}

	forgotten := running.After(task.Stop(""), noon)
	forgotten.Primary().Guard = task.Guard{Warned: true, Withheld: []string{"CODEOWNERS"}}
	forgotten.Forget()
	if err := forgotten.Retry(noon); err != nil || forgotten.Step != task.StepPrepare || len(forgotten.Unheard()) != 1 {
		t.Errorf("got %v and %+v, want it to start again", err, forgotten)
	}
	if diff := cmp.Diff(task.Guard{}, forgotten.Primary().Guard); diff != "" {
		t.Errorf("the guard remembers work that is gone:\n%s", diff)
	}
}

func TestOnlyATaskThatWasJustQueuedIsHandedOverPromptly(t *testing.T) {
	t.Parallel()
	queued := runningAt(task.StepChecks).After(task.Go(task.StepRepair), noon)
	setBack := queued.After(queued.Setback(failure.New(failure.Transient, "", ""), noon), noon)
	for name, c := range map[string]struct {
		task   *task.Task
		waited time.Duration
		want   bool
	}{
		"at once":             {queued, 20 * time.Millisecond, true},
		"behind another task": {queued, time.Second, false},
		"by a slow clock":     {queued, -time.Millisecond, false},
		"after a setback":     {setBack, 0, false},
		"after a shutdown":    {queued.After(task.Begin(), noon), 0, false},
	} {
		if got := c.task.Handover().Prompt(noon.Add(c.waited)); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
