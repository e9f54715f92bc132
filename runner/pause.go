package runner

import (
	"context"
	"errors"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// errPaused ends a turn at its next model call. The turn is continued afterwards.
var errPaused = errors.New("the operator has paused the server")

// Pause says what, if anything, makes every task wait.
type Pause struct {
	Switch  bool `json:"switch"`  // stored, and the same for every node
	Setting bool `json:"setting"` // limits.paused
}

// On reports whether tasks wait.
func (p Pause) On() bool { return p.Switch || p.Setting }

// Pause returns whether the server is paused.
func (r *Runner) Pause(ctx context.Context) (Pause, error) {
	on, err := r.store.Paused(ctx)
	return Pause{Switch: on, Setting: r.opts.Limits.Paused}, err
}

// SetPause flips the stored switch. While it is on, orders are taken and tasks
// wait before their next step or model call. Stopping one still works.
func (r *Runner) SetPause(ctx context.Context, on bool) error {
	if err := r.store.Write(ctx, func(tx store.Tx) error { return tx.SetPaused(ctx, on) }); err != nil {
		return err
	}
	return r.wakeAll(ctx)
}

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
