package checks_test

import (
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/checks"
)

func TestPause(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		waited  time.Duration
		waiting int
		want    time.Duration
	}{
		{0, 0, time.Minute},
		{5 * time.Minute, 5, time.Minute},
		{time.Hour, 1, 6 * time.Minute},
		{5 * time.Hour, 1, 15 * time.Minute},
		{0, 50, 10 * time.Minute},
		{5 * time.Hour, 10_000, 2000 * time.Minute},
	} {
		if got := checks.Pause(time.Minute, c.waited, c.waiting); got != c.want {
			t.Errorf("after %v, with %d waiting: got %v, want %v", c.waited, c.waiting, got, c.want)
		}
	}
}
