// Package transcript records what happens in a task's jails.
//
// An agent can print far faster than a database commits, so events are written
// in batches by a goroutine of their own, without secrets and within limits.
package transcript

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"
	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/store"
)

const (
	maxEvent = 32 << 10
	maxBatch = 256
	// eventCost is charged for each event, so that empty ones are limited too.
	eventCost = 64
)

// Writer appends to one task's transcript.
type Writer struct {
	events  chan store.Event
	running conc.WaitGroup
}

// Options say where a transcript goes and what may be in it.
type Options struct {
	Store  *store.Store
	TaskID string
	Redact func(string) string
	// Limit is the most bytes of the transcript, with what it held when the Writer was opened.
	Limit uint64
}

// Open starts a Writer. What it is given is recorded even after ctx has ended,
// since the last lines before a stop are the interesting ones.
func Open(ctx context.Context, opts Options) *Writer {
	w := &Writer{events: make(chan store.Event, maxBatch)}
	w.running.Go(func() { w.drain(context.WithoutCancel(ctx), opts) })
	return w
}

// Add records an event. It is safe for concurrent use.
func (w *Writer) Add(kind store.EventKind, text string, exitCode int) {
	w.events <- store.Event{At: time.Now(), Kind: kind, Text: text, ExitCode: exitCode}
}

// Close returns when all that was added has been written.
func (w *Writer) Close() {
	close(w.events)
	w.running.Wait()
}

func (w *Writer) drain(ctx context.Context, opts Options) {
	used, err := opts.Store.TranscriptSize(ctx, opts.TaskID, eventCost)
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the transcript may outgrow its limit")
	}
	var batch []store.Event
	for event := range w.events {
		if used > opts.Limit {
			continue
		}
		event.Text = markdown.Cut(opts.Redact(markdown.Cut(event.Text, 2*maxEvent)), maxEvent)
		if used += uint64(len(event.Text)) + eventCost; used > opts.Limit {
			event.Kind = store.Notice
			event.Text = fmt.Sprintf("The transcript has reached %s (limits.log_size). The work goes on unrecorded.", humanize.IBytes(opts.Limit))
		}
		batch = append(batch, event)
		if len(w.events) > 0 && len(batch) < maxBatch && used <= opts.Limit {
			continue
		}
		if err := opts.Store.Write(ctx, func(tx store.Tx) error { return tx.AddEvents(ctx, opts.TaskID, batch) }); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("part of the transcript is lost")
		}
		batch = nil
	}
}
