package rest

import (
	"sync"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
)

// GitHub's limits on requests that create content: comments, pull requests,
// reviews and review requests.
const (
	creationsPerMinute = 80
	creationsPerHour   = 500
)

// limiter keeps one installation within those limits. It remembers when each
// creation was made, so that the whole allowance is free for a burst; a token
// bucket would have to halve it to give the same guarantee.
type limiter struct {
	mu    sync.Mutex
	times []time.Time // the last creationsPerHour, oldest first
}

// admit counts a creation, or returns a transient failure that says how long
// to wait.
func (l *limiter) admit(now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if wait := max(l.wait(now, creationsPerMinute, time.Minute), l.wait(now, creationsPerHour, time.Hour)); wait > 0 {
		return &failure.Error{
			Kind: failure.Transient, RetryAfter: wait,
			Cause: "The App has posted as much as GitHub allows for now.", Next: TryLater,
		}
	}
	l.times = append(l.times[max(0, len(l.times)-creationsPerHour+1):], now)
	return nil
}

func (l *limiter) wait(now time.Time, allowed int, window time.Duration) time.Duration {
	if len(l.times) < allowed {
		return 0
	}
	return l.times[len(l.times)-allowed].Add(window).Sub(now)
}
