package workspace

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

const (
	maxSpares = 8
	spareLife = 24 * time.Hour
)

// obtain returns untouched files of c: the spare brought up to date if
// there is one, else a full checkout.
func (m *Manager) obtain(ctx context.Context, b *base, r *Mirror, c Change) (*pristine, error) {
	treeish := c.treeish()
	if p := m.spares.take(spareKey{b, r.dir}); p != nil {
		err := p.update(ctx, r, treeish)
		if git.Said(err, "Not a valid object name") && r.fetchMissing(ctx, c.Parents) == nil { // no file was touched
			err = p.update(ctx, r, treeish)
		}
		if err == nil {
			return p, nil
		}
		zerolog.Ctx(ctx).Debug().Err(err).Msg("spare checkout not usable")
		m.remove(ctx, p.dir)
	}
	return m.fill(ctx, b, r, treeish, false)
}

func (m *Manager) fill(ctx context.Context, b *base, r *Mirror, treeish string, idle bool) (*pristine, error) {
	p := &pristine{dir: b.tempName(), treeish: treeish}
	if err := makeDirs(p.files(), "."); err != nil {
		return nil, err
	}
	c := p.git(r, "read-tree", "--reset", "-u", treeish)
	if c.Idle = idle; !idle {
		c.Config = []string{"checkout.workers=0", "checkout.thresholdForParallelism=500"} // a worker per core
	}
	if _, err := c.Run(ctx); err != nil {
		m.remove(ctx, p.dir)
		return nil, err
	}
	return p, nil
}

func (p *pristine) update(ctx context.Context, r *Mirror, treeish string) error {
	// Git rereads every file that is no older than the index, in case it was
	// edited within the same second. These have not been, up to this moment.
	// The margin covers the kernel's coarser clock.
	if err := os.Chtimes(p.index(), time.Time{}, time.Now().Add(-50*time.Millisecond)); err != nil {
		return err
	}
	// This runs even when nothing differs: it proves that the mirror has the tree.
	_, err := p.git(r, "read-tree", "-m", "-u", p.treeish, treeish).Run(ctx)
	return err
}

// prepareSpare starts a checkout for the repository's next task.
func (m *Manager) prepareSpare(ctx context.Context, b *base, r *Mirror, commit string) {
	key := spareKey{b, r.dir}
	if freeSpace(b.dir) < 4*minFree { // a spare must not be what crowds out a task
		return
	}
	s, evicted := m.spares.reserve(key)
	for _, dir := range evicted {
		m.remove(ctx, dir)
	}
	if s == nil {
		return
	}
	m.background(ctx, "prepare a spare checkout", func(ctx context.Context) error {
		m.spares.building.Lock()
		defer m.spares.building.Unlock()
		// No lock on the mirror: an idle process must not hold up its repair.
		p, err := m.fill(ctx, b, r, At(commit).treeish(), true)
		if !m.spares.finish(s, p) && p != nil {
			m.remove(ctx, p.dir)
		}
		return err
	})
}

type spareKey struct {
	base   *base
	mirror string
}

type spare struct {
	key   spareKey
	since time.Time
	files *pristine // nil until it is ready
}

// spares holds at most one untouched checkout for each of the repositories
// that were active most recently.
type spares struct {
	building sync.Mutex // one at a time

	mu   sync.Mutex
	list []*spare // oldest first
}

// take hands over the spare if it is ready.
func (s *spares) take(key spareKey) *pristine {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.list, func(e *spare) bool { return e.key == key && e.files != nil })
	if i < 0 {
		return nil
	}
	p := s.list[i].files
	s.list = slices.Delete(s.list, i, i+1)
	return p
}

// reserve makes room for a spare, or returns nil if the key has one. Like
// expire and forget, it returns the directories to delete.
func (s *spares) reserve(key spareKey) (reserved *spare, evicted []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(s.list, func(e *spare) bool { return e.key == key }) {
		return nil, nil
	}
	if len(s.list) == maxSpares {
		oldest := s.list[0]
		evicted = s.drop(func(e *spare) bool { return e == oldest })
	}
	reserved = &spare{key: key, since: time.Now()}
	s.list = append(s.list, reserved)
	return reserved, evicted
}

// finish fills a reservation, or gives it up if p is nil. It reports whether
// the reservation still stood.
func (s *spares) finish(reserved *spare, p *pristine) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	reserved.files = p
	if p == nil {
		s.drop(func(e *spare) bool { return e == reserved })
	}
	return slices.Contains(s.list, reserved)
}

func (s *spares) expire(before time.Time) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.drop(func(e *spare) bool { return e.since.Before(before) })
}

func (s *spares) forget(mirror string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.drop(func(e *spare) bool { return e.key.mirror == mirror })
}

func (s *spares) drop(match func(*spare) bool) (dirs []string) {
	s.list = slices.DeleteFunc(s.list, func(e *spare) bool {
		if match(e) && e.files != nil {
			dirs = append(dirs, e.files.dir)
		}
		return match(e)
	})
	return dirs
}
