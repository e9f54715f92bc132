// Package fan gives the pipeline's calls one way to overlap.
package fan

import (
	"context"

	"github.com/sourcegraph/conc/pool"
)

// Out returns a pool in which the first error ends the other calls, and is the one returned.
func Out(ctx context.Context) *pool.ContextPool {
	return pool.New().WithContext(ctx).WithCancelOnError().WithFirstError()
}
