package runner

import (
	"context"
	"errors"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/agent"
	"github.com/moltenhub-app/moltenhub/runner/login"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// errPaused ends a turn at its next model call. The turn is continued afterwards.
var errPaused = errors.New("the operator has paused the server")

// sitOut makes the task wait if the server is paused, and returns when to look
// again: a changed setting wakes nobody. The time is zero if the task may go on.
func (r *run) sitOut(ctx context.Context) (until time.Time, err error) {
	pause, err := r.Pause(ctx)
	if err != nil || !pause.On() {
		return time.Time{}, err
	}
	note := "The operator has paused the server. The task goes on by itself when the pause switch is turned off."
	if pause.Setting {
		note = "The operator has paused the server. The task goes on by itself when `limits.paused` is turned off."
	}
	return r.waitWith(ctx, note)
}

// waitWith makes the task wait for the operator, and returns when to look again.
func (r *run) waitWith(ctx context.Context, note string) (until time.Time, err error) {
	until = time.Now().Add(r.opts.Poll)
	// An order that joins can turn the wait into a step, which has to wait in its turn.
	for err == nil && (r.task.Status != task.Waiting || r.task.Note != note) {
		err = r.commit(ctx, task.Wait(until, note))
	}
	return until, err
}

// outwaits reports whether the task waits for err to pass. In a terminal there
// is no dashboard to sign in on, so there a rejected login fails the task.
func (r *run) outwaits(err error) bool {
	return errors.Is(err, errPaused) || errors.Is(err, login.ErrRejected) && r.task.Source != task.FromCLI
}

// loginNote returns why the task's next step must wait for a login, if it must.
func (r *run) loginNote(ctx context.Context) (string, error) {
	if r.task.Step != task.StepAgent || !r.outwaits(login.ErrRejected) {
		return "", nil
	}
	if harness, _ := r.speaker(); harness != agent.Codex {
		return "", nil
	}
	status, err := r.opts.Login.Status(ctx)
	if err != nil || status.Rejection == nil {
		return "", err
	}
	return status.Rejection.Cause + " " + status.Rejection.Next + " The task then goes on by itself.", nil
}

// awaitLogin makes the task wait if it needs a login that is rejected, and
// returns when to look again. The time is zero if the task may go on.
func (r *run) awaitLogin(ctx context.Context) (until time.Time, err error) {
	note, err := r.loginNote(ctx)
	if note == "" {
		return time.Time{}, err
	}
	return r.waitWith(ctx, note)
}
