package workspace

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

const (
	maxSpares = 12
	// sparesEach covers a task's own checkout, and the head and base of its proof.
	sparesEach = 3
	spareLife  = 24 * time.Hour
	// spareDelay leaves the disk to the jail that is starting in the checkout just made.
	spareDelay = time.Second
)

// spares are untouched checkouts of the repositories that were active most
// recently. Each checkout orders one spare, so a repository gets a further
// one only when it has found none ready.
type spares struct {
	building sync.Mutex // one at a time

	mu   sync.Mutex
	list []*spare // oldest first
}

type spare struct {
	place
	since time.Time
	files *pristine // nil until it is ready
}

// place is what a spare can be used for.
type place struct {
	base       *disk.Disk
	repository string
}

// obtain returns untouched files of c: a spare brought up to date if there is
// one, else a full checkout.
func (s *spares) obtain(ctx context.Context, base *disk.Disk, r *mirror.Mirror, c mirror.Change) (*pristine, error) {
	if p := s.take(place{base, r.Key()}); p != nil {
		err := p.update(ctx, r, c.Treeish())
		if git.Said(err, "Not a valid object name") && r.FetchMissing(ctx, c.Parents) == nil { // no file was touched
			err = p.update(ctx, r, c.Treeish())
		}
		if err == nil {
			return p, nil
		}
		zerolog.Ctx(ctx).Debug().Err(err).Msg("spare checkout not usable")
		base.Remove(ctx, p.dir)
	}
	return fill(ctx, base, r, c.Treeish(), false)
}

// prepare starts a checkout for the repository's next task.
func (s *spares) prepare(ctx context.Context, base *disk.Disk, r *mirror.Mirror, commit string) {
	if base.Free() < 4*minFree { // a spare must not be what crowds out a task
		return
	}
	reserved := s.reserve(ctx, place{base, r.Key()})
	if reserved == nil {
		return
	}
	base.Background(ctx, "prepare a spare checkout", func(ctx context.Context) error {
		select {
		case <-time.After(spareDelay):
		case <-ctx.Done():
			return nil
		}
		s.building.Lock()
		defer s.building.Unlock()
		// No lock on the mirror: an idle process must not hold up its repair.
		p, err := fill(ctx, base, r, mirror.At(commit).Treeish(), true)
		if err != nil {
			s.drop(ctx, func(other *spare) bool { return other == reserved })
		} else if !s.finish(reserved, p) {
			base.Remove(ctx, p.dir)
		}
		return err
	})
}

// take hands over a spare that is ready.
func (s *spares) take(at place) *pristine {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.list, func(e *spare) bool { return e.place == at && e.files != nil })
	if i < 0 {
		return nil
	}
	p := s.list[i].files
	s.list = slices.Delete(s.list, i, i+1)
	return p
}

// reserve makes room for a spare, or returns nil if the place has enough.
func (s *spares) reserve(ctx context.Context, at place) *spare {
	s.mu.Lock()
	defer s.mu.Unlock()
	if others := slices.DeleteFunc(slices.Clone(s.list), func(e *spare) bool { return e.place != at }); len(others) == sparesEach {
		return nil
	}
	if len(s.list) == maxSpares {
		s.list[0].remove(ctx)
		s.list = slices.Delete(s.list, 0, 1)
	}
	reserved := &spare{place: at, since: time.Now()}
	s.list = append(s.list, reserved)
	return reserved
}

// finish fills a reservation, and reports whether that still stood.
func (s *spares) finish(reserved *spare, p *pristine) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	reserved.files = p
	return slices.Contains(s.list, reserved)
}

// drop deletes the spares that match.
func (s *spares) drop(ctx context.Context, match func(*spare) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.list = slices.DeleteFunc(s.list, func(e *spare) bool {
		doomed := match(e)
		if doomed {
			e.remove(ctx)
		}
		return doomed
	})
}

func (e *spare) remove(ctx context.Context) {
	if e.files != nil {
		e.base.Remove(ctx, e.files.dir)
	}
}
