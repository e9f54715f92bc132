package rest

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	gh "github.com/google/go-github/v66/github"
	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github/transport"
)

const (
	// MaxTries bounds how often an operation runs.
	MaxTries  = 5
	firstWait = 200 * time.Millisecond
	// maxWait is the longest wait that is worth holding a worker for.
	maxWait = 10 * time.Second
)

// Session is what is kept for one set of credentials.
type Session struct {
	// Connect is called before the first operation.
	Connect func() (*gh.Client, error)
	// Refused, if set, hears that GitHub has refused the token. Connect is then
	// called for a new one.
	Refused func()

	creations limiter
	mu        sync.Mutex
	api       *gh.Client
}

// Admit counts a request that creates content and is about to be made. Past
// GitHub's limits it returns a transient failure that says how long to wait.
func (s *Session) Admit() error { return s.creations.admit(time.Now()) }

func (s *Session) open() (api *gh.Client, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.api == nil {
		s.api, err = s.Connect()
	}
	return s.api, err
}

// forget drops a client whose token was refused.
func (s *Session) forget(api *gh.Client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.api == api {
		s.api = nil
		s.Refused()
	}
}

// attempt runs an operation, and once more with a new token if the old one was
// refused. A refused request has had no effect.
func (s *Session) attempt(op func(*gh.Client) error) error {
	for renewed := false; ; renewed = true {
		api, err := s.open()
		if err != nil {
			return err
		}
		err = op(api)
		if renewed || s.Refused == nil || Status(err) != http.StatusUnauthorized {
			return err
		}
		s.forget(api)
	}
}

// Do runs an operation that is safe to repeat until it succeeds, fails for
// good, or needs a long wait. The action completes "could not ..." in public
// messages.
func (s *Session) Do(ctx context.Context, action string, op func(*gh.Client) error) error {
	var failed *failure.Error
	waits := &backoff.ExponentialBackOff{InitialInterval: firstWait, RandomizationFactor: 0.3, Multiplier: 2, MaxInterval: maxWait}
	_, err := backoff.Retry(ctx, func() (none struct{}, err error) {
		if err = s.attempt(op); err == nil {
			return none, nil
		}
		failed = Classify(action, err)
		switch {
		case failed.Kind != failure.Transient || failed.RetryAfter > maxWait:
			return none, backoff.Permanent(failed)
		case failed.RetryAfter > 0:
			return none, &backoff.RetryAfterError{Duration: failed.RetryAfter}
		}
		return none, failed
	},
		backoff.WithBackOff(waits), backoff.WithMaxTries(MaxTries), backoff.WithMaxElapsedTime(transport.Timeout+maxWait),
		backoff.WithNotify(func(_ error, wait time.Duration) {
			zerolog.Ctx(ctx).Debug().Err(failed).Dur("wait", wait).Msg("retrying a call to GitHub")
		}),
	)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return failed
}

// Call is Do for an operation that has a result.
func Call[T any](ctx context.Context, s *Session, action string, op func(*gh.Client) (T, error)) (T, error) {
	var result, zero T
	err := s.Do(ctx, action, func(api *gh.Client) (err error) {
		result, err = op(api)
		return err
	})
	if err != nil {
		return zero, err
	}
	return result, nil
}
