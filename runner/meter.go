package runner

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

// meter holds a turn's model calls to the budgets and enters them in the usage
// ledger. It asks the ledger before each call, since other tasks and nodes
// draw on the same budgets.
type meter struct {
	*Runner
	task task.Task
}

func (r *run) meter() meter { return meter{r.Runner, *r.task} }

func (m meter) Admit(ctx context.Context) error {
	pause, err := m.Pause(ctx)
	if err != nil {
		return unmetered(err)
	}
	if pause.On() {
		return errPaused
	}
	used, err := m.store.Used(ctx, &m.task, time.Now())
	if err != nil {
		return unmetered(err)
	}
	return m.opts.Limits.Tokens.Admit(used)
}

func unmetered(err error) error {
	return failure.Wrap(err, failure.Transient, "The server could not read the budgets.", "Ask the operator to check the database, then use `/agent retry`.")
}

func (m meter) Record(ctx context.Context, model string, u gateway.Usage) {
	ctx = context.WithoutCancel(ctx) // a call that was cut off is still paid for
	if err := m.store.Write(ctx, func(tx store.Tx) error { return tx.AddUsage(ctx, &m.task, model, u, time.Now()) }); err != nil {
		zerolog.Ctx(ctx).Error().Err(err).Msg("a model call is missing from the usage ledger")
	}
}

// admit counts a person's task, from GitHub or Studio, against their allowance.
// The other front doors are the operator's own.
func (r *run) admit(ctx context.Context) error {
	if from := r.task.Source; from != task.FromGitHub && (from != task.FromStudio || r.task.Requester() == "") {
		return nil
	}
	return r.store.Write(ctx, func(tx store.Tx) error {
		ok, err := tx.Admit(ctx, r.task, r.opts.Limits.TasksPerUserPerHour, time.Now())
		if err == nil && !ok {
			err = r.opts.Limits.TooManyTasks(r.task.Requester())
		}
		return err
	})
}
