package runner

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/transcript"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

const maxTranscript = 16 << 20

func (r *run) transcript(ctx context.Context) *transcript.Writer {
	return transcript.Open(ctx, transcript.Options{Store: r.store, TaskID: r.task.ID, Redact: r.opts.Secrets.Redact, Limit: maxTranscript})
}

// meter enters a turn's model calls in the usage ledger.
type meter struct {
	store *store.Store
	task  task.Task
}

func (r *run) meter() meter { return meter{r.store, *r.task} }

func (meter) Admit(context.Context) error { return nil }

func (m meter) Record(ctx context.Context, model string, u gateway.Usage) {
	ctx = context.WithoutCancel(ctx) // a call that was cut off is still paid for
	if err := m.store.Write(ctx, func(tx store.Tx) error { return tx.AddUsage(ctx, &m.task, model, u, time.Now()) }); err != nil {
		zerolog.Ctx(ctx).Error().Err(err).Msg("a model call is missing from the usage ledger")
	}
}
