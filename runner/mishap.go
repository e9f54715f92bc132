package runner

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/tiers"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

const (
	// maxMishaps is how often one run repeats steps that failed on this machine.
	maxMishaps = 3
	// mishapPause is how much longer each repeat waits than the one before.
	mishapPause = time.Second
	// mendingMishap is the one after which the mirrors are checked. That reads
	// every object, so it waits until a plain repeat has not helped.
	mendingMishap = 2
)

// isMishap reports whether err arose on this machine, in a program or a system
// call. A disk that was full for a moment, a damaged mirror and a process that
// stood still have more ways of saying so than any list could hold, so the
// words are not asked: such a failure is believed only when it keeps coming.
func isMishap(err error) bool {
	f := failure.Of(err)
	if _, fromProvider := errors.AsType[*gateway.Failure](f); fromProvider || f.Err == nil || errors.Is(f, tiers.ErrOutOfMemory) {
		return false
	}
	return f.Kind == failure.Infrastructure || f.Kind == failure.Agent && mirror.FromGit(f)
}

// triesAgain reports whether the step that ended in err is to be repeated at
// once. A full disk takes longer, and someone at a terminal is not kept waiting.
func (r *run) triesAgain(ctx context.Context, err error) bool {
	if err == nil || !isMishap(err) || r.mishaps == maxMishaps || r.task.Source == task.FromCLI {
		return false
	}
	if r.opts.Workspaces.OutOfRoom(err) || database.Unavailable(err) {
		return false
	}
	log := zerolog.Ctx(ctx)
	log.Warn().Str("step", string(r.task.Step)).Str("error", r.opts.Secrets.Redact(err.Error())).Msg("repeating a step")
	select {
	case <-time.After(time.Duration(r.mishaps) * mishapPause):
	case <-ctx.Done():
	}
	if r.mishaps++; r.mishaps == mendingMishap {
		for _, target := range r.task.Targets {
			if err := r.mirror(target).Mend(ctx); err != nil {
				log.Warn().Err(err).Msg("the mirror could not be checked")
			}
		}
	}
	return true
}
