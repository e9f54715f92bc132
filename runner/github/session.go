package github

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	gh "github.com/google/go-github/v66/github"
	"github.com/rs/zerolog"
	"github.com/sourcegraph/conc/pool"

	"github.com/moltenhub-app/moltenhub/runner/failure"
)

const (
	maxTries  = 5
	firstWait = 200 * time.Millisecond
	// maxWait is the longest wait that is worth holding a worker for.
	maxWait  = 10 * time.Second
	pageSize = 100
	maxPages = 100
)

// session is what is kept for one set of credentials.
type session struct {
	connect   func() (*gh.Client, error)
	renewable bool // connecting again brings a new token
	creations limiter

	mu         sync.Mutex
	api        *gh.Client
	readTokens map[int64]gitToken // by repository
}

func (s *session) open() (api *gh.Client, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.api == nil {
		s.api, err = s.connect()
	}
	return s.api, err
}

// forget drops a client whose token was refused, and the tokens of its time.
func (s *session) forget(api *gh.Client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.api == api {
		s.api, s.readTokens = nil, nil
	}
}

// attempt runs an operation, and once more with a new token if the old one was
// refused. A refused request has had no effect.
func (s *session) attempt(op func(*gh.Client) error) error {
	for renewed := false; ; renewed = true {
		api, err := s.open()
		if err != nil {
			return err
		}
		err = op(api)
		if renewed || !s.renewable || status(err) != http.StatusUnauthorized {
			return err
		}
		s.forget(api)
	}
}

// do runs an operation that is safe to repeat until it succeeds, fails for
// good, or needs a long wait. The action completes "could not ..." in public
// messages.
func (s *session) do(ctx context.Context, action string, op func(*gh.Client) error) error {
	var failed *failure.Error
	waits := &backoff.ExponentialBackOff{InitialInterval: firstWait, RandomizationFactor: 0.3, Multiplier: 2, MaxInterval: maxWait}
	_, err := backoff.Retry(ctx, func() (none struct{}, err error) {
		if err = s.attempt(op); err == nil {
			return none, nil
		}
		failed = classify(action, err)
		switch {
		case failed.Kind != failure.Transient || failed.RetryAfter > maxWait:
			return none, backoff.Permanent(failed)
		case failed.RetryAfter > 0:
			return none, &backoff.RetryAfterError{Duration: failed.RetryAfter}
		}
		return none, failed
	},
		backoff.WithBackOff(waits), backoff.WithMaxTries(maxTries), backoff.WithMaxElapsedTime(requestTimeout+maxWait),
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

// call is do for an operation that has a result.
func call[T any](ctx context.Context, s *session, action string, op func(*gh.Client) (T, error)) (T, error) {
	var result, zero T
	err := s.do(ctx, action, func(api *gh.Client) (err error) {
		result, err = op(api)
		return err
	})
	if err != nil {
		return zero, err
	}
	return result, nil
}

// send makes a request that go-github has no fitting method for.
func send(ctx context.Context, api *gh.Client, method, path string, body, result any) (*gh.Response, error) {
	req, err := api.NewRequest(method, path, body)
	if err != nil {
		return nil, err
	}
	return api.Do(ctx, req, result)
}

// all reads every page of a list.
func all[T any](list func(gh.ListOptions) ([]T, *gh.Response, error)) ([]T, error) {
	var items []T
	page := gh.ListOptions{PerPage: pageSize}
	for range maxPages {
		more, resp, err := list(page)
		if err != nil {
			return nil, err
		}
		items = append(items, more...)
		if page.Page = resp.NextPage; page.Page == 0 {
			return items, nil
		}
	}
	return nil, errTooMany
}

// each converts the items of a list.
func each[From, To any](items []From, convert func(From) To) []To {
	var converted []To
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// together makes calls side by side. The first failure ends the others.
func together(ctx context.Context, calls ...func(context.Context) error) error {
	p := pool.New().WithContext(ctx).WithCancelOnError().WithFirstError()
	for _, call := range calls {
		p.Go(call)
	}
	return p.Wait()
}
