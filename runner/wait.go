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

// awaitOperator makes the task wait while the server is paused or its login is
// rejected, and returns when to look again: a changed setting wakes nobody. The
// time is zero if the task may go on.
func (r *run) awaitOperator(ctx context.Context) (until time.Time, err error) {
	note, err := r.pauseNote(ctx)
	if err == nil && note == "" {
		note, err = r.loginNote(ctx)
	}
	if note == "" {
		return time.Time{}, err
	}
	until = time.Now().Add(r.opts.Poll)
	// An order that joins can turn the wait into a step, which has to wait in its turn.
	for err == nil && (r.task.Status != task.Waiting || r.task.Note != note) {
		err = r.commit(ctx, task.Wait(until, note))
	}
	return until, err
}

// pauseNote returns why every task must wait, if they must.
func (r *run) pauseNote(ctx context.Context) (string, error) {
	const paused = "The operator has paused the server. The task goes on by itself when "
	switch pause, err := r.Pause(ctx); {
	case err != nil || !pause.On():
		return "", err
	case pause.Setting:
		return paused + "`limits.paused` is turned off.", nil
	default:
		return paused + "the pause switch is turned off.", nil
	}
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
	return status.Rejection.Public() + " The task then goes on by itself.", nil
}
