package desk

import (
	"context"

	"github.com/moltenhub-app/moltenhub/runner/login"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// Pause says what, if anything, makes every task wait.
type Pause struct {
	Switch  bool `json:"switch"`  // stored, and the same for every node
	Setting bool `json:"setting"` // limits.paused
}

// On reports whether tasks wait.
func (p Pause) On() bool { return p.Switch || p.Setting }

// Pause returns whether the server is paused.
func (d *Desk) Pause(ctx context.Context) (Pause, error) {
	on, err := d.store.Paused(ctx)
	return Pause{Switch: on, Setting: d.host.Limits.Paused}, err
}

// SetPause flips the stored switch. While it is on, orders are taken and tasks
// wait before their next step or model call. Stopping one still works.
func (d *Desk) SetPause(ctx context.Context, on bool) error {
	if err := d.store.Write(ctx, func(tx store.Tx) error { return tx.SetPaused(ctx, on) }); err != nil {
		return err
	}
	return d.wakeAll(ctx)
}

// SignIn stores a fresh Codex login, and releases the tasks that wait for one.
func (d *Desk) SignIn(ctx context.Context, tokens login.Tokens) error {
	if err := d.opts.Login.Save(ctx, tokens); err != nil {
		return err
	}
	return d.wakeAll(ctx)
}

// SignOut deletes the Codex login. Tasks go on with the API key, if there is one.
func (d *Desk) SignOut(ctx context.Context) error {
	if err := d.opts.Login.Forget(ctx); err != nil {
		return err
	}
	return d.wakeAll(ctx)
}

func (d *Desk) wakeAll(ctx context.Context) error {
	_, err := d.each(ctx, task.Selector{Active: true}, func(tx store.Tx, t *task.Task) error { return d.wake(ctx, tx, t) })
	return err
}
