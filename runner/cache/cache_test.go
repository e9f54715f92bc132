package cache_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/runner/cache"
	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/testbed/check"
)

// draft starts a draft and makes its directory, as a jail's mount does.
func draft(t *testing.T, c cache.Cache, stamp string) *cache.Draft {
	t.Helper()
	d, err := c.Draft(t.Context(), []string{stamp})
	if err == nil && d != nil {
		err = os.MkdirAll(sandbox.Written(d.Scratch), 0o700)
	}
	if err != nil {
		t.Error(err)
	}
	return d
}

func fill(t *testing.T, c cache.Cache, stamp string) (filled bool) {
	t.Helper()
	d := draft(t, c, stamp)
	if d == nil {
		return false
	}
	defer d.Close(t.Context())
	if err := d.Keep([]string{stamp}, []string{stamp + ".example"}); err != nil {
		t.Error(err)
	}
	return true
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestConcurrentTasksFillOnce(t *testing.T) {
	t.Parallel()
	dir := cache.Dir(t.TempDir())
	var (
		fills atomic.Int64
		tasks conc.WaitGroup
	)
	for n := range 8 {
		tasks.Go(func() {
			if fill(t, dir.Of("repo"), fmt.Sprint(n%2)) {
				fills.Add(1)
			}
		})
	}
	tasks.Wait()
	state := dir.Of("repo").State()
	if fills.Load() != 2 || len(state.Layers) != 2 || !state.Holds("0", "1") || !slices.Equal(state.Hosts, []string{"0.example", "1.example"}) {
		t.Errorf("%d fills left %+v, want one for each of the two stamps", fills.Load(), state)
	}
	if other := dir.Of("other").State(); len(other.Layers) > 0 {
		t.Errorf("another repository sees %+v", other)
	}
}

func TestOpenDraftHoldsUpOnlyOtherDrafts(t *testing.T) {
	t.Parallel()
	dir := cache.Dir(t.TempDir())
	c := dir.Of("repo")
	fill(t, c, "old")
	d := draft(t, c, "new")
	if fill(t, c, "old") {
		t.Error("a warm cache was filled again")
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := c.Draft(ctx, []string{"newer"}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a second draft: got %v, want it to wait", err)
	}
	if err := dir.Sweep(t.Context(), time.Now().AddDate(1, 0, 0)); err != nil || !exists(d.Scratch) {
		t.Errorf("a sweep took an open draft, or failed: %v", err)
	}
	d.Close(t.Context())
	if exists(d.Scratch) || c.State().Holds("new") {
		t.Error("an abandoned draft was kept")
	}
}

func TestTallStackStartsAgainAndIsSwept(t *testing.T) {
	t.Parallel()
	dir := cache.Dir(t.TempDir())
	c := dir.Of("repo")
	fill(t, c, "first")
	mounted := c.State().Layers[0]
	for n := range 12 {
		fill(t, c, fmt.Sprint(n))
	}
	state := c.State()
	if len(state.Layers) != 1 || state.Holds("first") {
		t.Fatalf("got %+v, want a new stack", state)
	}
	for _, step := range []struct {
		days         int
		old, current bool
	}{{0, true, true}, {2, false, true}, {15, false, false}} {
		check.OK(t, dir.Sweep(t.Context(), time.Now().AddDate(0, 0, step.days)))
		if old, current := exists(mounted), exists(state.Layers[0]); old != step.old || current != step.current {
			t.Errorf("after %d days the old layer exists: %t, the current one: %t", step.days, old, current)
		}
	}
}

func TestRemovedOrDamagedCacheIsFilledAgain(t *testing.T) {
	t.Parallel()
	c := cache.Dir(t.TempDir()).Of("repo")
	fill(t, c, "stamp")
	for what, lose := range map[string]func(layer string) error{
		"removed": func(string) error { return c.Remove(t.Context()) },
		"damaged": os.RemoveAll,
	} {
		layers := c.State().Layers
		check.OK(t, lose(layers[0]))
		if left := cache.Use(layers); len(left) > 0 || !fill(t, c, "stamp") {
			t.Errorf("a %s cache still counts: %v", what, left)
		}
	}
}
