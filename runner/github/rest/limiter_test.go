package rest

import (
	"errors"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
)

func TestLimiterAllowsABurstWithinBothLimits(t *testing.T) {
	t.Parallel()
	var l limiter
	var admitted []time.Time
	now := time.Unix(0, 0)
	for len(admitted) < 3*creationsPerHour {
		if err := l.admit(now); err != nil {
			refused, ok := errors.AsType[*failure.Error](err)
			if !ok || refused.Kind != failure.Transient || refused.RetryAfter <= 0 {
				t.Fatalf("got %#v, want a transient failure with a wait", err)
			}
			now = now.Add(refused.RetryAfter)
			continue
		}
		admitted = append(admitted, now)
	}
	if took := admitted[creationsPerMinute-1].Sub(admitted[0]); took != 0 {
		t.Errorf("the first burst took %s", took)
	}
	for allowed, window := range map[int]time.Duration{creationsPerMinute: time.Minute, creationsPerHour: time.Hour} {
		for i := allowed; i < len(admitted); i++ {
			if admitted[i].Sub(admitted[i-allowed]) < window {
				t.Fatalf("more than %d creations in %s", allowed, window)
			}
		}
	}
}
