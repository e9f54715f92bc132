package docker

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
)

// With these, a call is given up after about 20 s of waiting.
const (
	firstWait = 20 * time.Millisecond
	maxTries  = 11
)

// insist repeats a call that the engine refuses. An engine refuses to remove,
// and even to list, what is changing state, and each words that in its own way.
// One that cannot be reached is not waited for.
func insist[T any](ctx context.Context, call func() (T, error)) (T, error) {
	waits := &backoff.ExponentialBackOff{InitialInterval: firstWait, Multiplier: 2, MaxInterval: removalTime}
	return backoff.Retry(ctx, func() (T, error) {
		result, err := call()
		if client.IsErrConnectionFailed(err) {
			err = backoff.Permanent(err)
		}
		return result, err
	}, backoff.WithBackOff(waits), backoff.WithMaxTries(maxTries))
}

// unlessGone takes the removal of what does not exist for a success.
func unlessGone(err error) error {
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}
