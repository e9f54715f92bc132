package inbox

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/database"
)

// writePatience is how long a delivery waits for the database.
const writePatience = time.Minute

// errAbandoned is the result of a batch whose transaction panics.
var errAbandoned = errors.New("the transaction was abandoned")

// group lets the deliveries that wait for the database share one transaction,
// and so one flush of the disk. One that arrives alone waits for nobody.
type group struct {
	db *database.DB

	mu   sync.Mutex
	open *batch // nil while nothing waits
}

type change struct {
	stream string
	apply  func(context.Context, *database.Tx) error
}

type batch struct {
	changes []change
	done    chan struct{}
	err     error
}

// write is [database.DB.Write], except that changes succeed or fail together.
// It outlasts ctx: GitHub hangs up after ten seconds, and does not send again.
func (g *group) write(ctx context.Context, stream string, apply func(context.Context, *database.Tx) error) error {
	b, first := g.join(change{stream, apply})
	if first {
		g.commit(ctx, b)
	}
	<-b.done
	return b.err
}

func (g *group) join(c change) (b *batch, first bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if first = g.open == nil; first {
		g.open = &batch{done: make(chan struct{}), err: errAbandoned}
	}
	g.open.changes = append(g.open.changes, c)
	return g.open, first
}

// commit takes in more changes until its transaction has begun.
func (g *group) commit(ctx context.Context, b *batch) {
	seal := sync.OnceFunc(func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.open = nil
	})
	defer close(b.done)
	defer seal()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writePatience)
	defer cancel()
	b.err = g.db.Write(ctx, func(tx *database.Tx) error {
		seal()
		// One order of locking keeps two batches from a deadlock on PostgreSQL.
		slices.SortStableFunc(b.changes, func(a, b change) int { return cmp.Compare(a.stream, b.stream) })
		for _, c := range b.changes {
			if err := c.apply(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	})
}
