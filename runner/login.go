package runner

import (
	"context"
	"errors"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/agent"
	"github.com/moltenhub-app/moltenhub/runner/login"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// SignIn stores a fresh Codex login, and releases the tasks that wait for one.
func (r *Runner) SignIn(ctx context.Context, tokens login.Tokens) error {
	if err := r.opts.Login.Save(ctx, tokens); err != nil {
		return err
	}
	return r.wakeAll(ctx)
}

// SignOut deletes the Codex login. Tasks go on with the API key, if there is one.
func (r *Runner) SignOut(ctx context.Context) error {
	if err := r.opts.Login.Forget(ctx); err != nil {
		return err
	}
	return r.wakeAll(ctx)
}

func (r *Runner) wakeAll(ctx context.Context) error {
	_, err := r.each(ctx, task.Selector{Active: true}, func(tx store.Tx, t *task.Task) error { return r.wake(ctx, tx, t) })
	return err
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
