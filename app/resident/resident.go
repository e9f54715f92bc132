// Package resident keeps a server's resident memory to what it is using.
//
// Starting touches most of the program, as libraries initialise and migrations
// are checked, and the kernel maps many pages around each one touched. A server
// that then only waits needs few of them.
package resident

import (
	"context"
	"runtime/debug"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/clock"
)

// settling is how long the chores of a start usually take.
const settling = time.Second

// TrimAfterStart hands back the heap and the program's pages that starting used.
// Those stay in the kernel's cache, and come back as they are needed.
func TrimAfterStart(ctx context.Context) {
	if clock.Sleep(ctx, settling) != nil {
		return
	}
	debug.FreeOSMemory()
	if err := unmapProgram(); err != nil {
		zerolog.Ctx(ctx).Debug().Err(err).Msg("the program's pages stay resident")
	}
}
