package login

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/runner/clock"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

const (
	defaultBaseURL = "https://chatgpt.com/backend-api/codex"

	// margin is how long before its end a token is renewed.
	margin = 5 * time.Minute
	// leaseTime bounds a refresh and the saving of its result.
	leaseTime = time.Minute
	// lookEvery is the pace at which others look for that result, and at which saving it is tried.
	lookEvery = 50 * time.Millisecond
)

// Access implements [gateway.Login].
func (k *Keeper) Access(ctx context.Context, refused string) (gateway.Access, error) {
	for renewed := false; ; {
		r, err := k.read(ctx)
		if err != nil || r.version == "" {
			return gateway.Access{}, err
		}
		if r.rejection != nil {
			return gateway.Access{}, r.rejection
		}
		access := gateway.Access{BaseURL: cmp.Or(k.config.BaseURL, defaultBaseURL), Token: r.Access, Account: r.Account}
		goodFor := func(d time.Duration) bool { return r.Access != refused && !r.endsWithin(d) }
		if renewed || goodFor(margin) {
			return access, nil
		}

		now := time.Now()
		renewed, err = k.write(ctx, `UPDATE logins SET lease_until = $3 WHERE name = $1 AND version = $2 AND lease_until <= $4 AND NOT rejected`,
			r.version, now.Add(leaseTime).UnixMilli(), now.UnixMilli())
		switch {
		case renewed:
			err = k.refresh(ctx, r)
		case err == nil && goodFor(0): // there is no need to wait for the owner
			return access, nil
		case err == nil:
			err = clock.Sleep(ctx, lookEvery)
		}
		if err != nil && goodFor(0) {
			return access, nil
		} else if err != nil {
			return gateway.Access{}, err
		}
	}
}

// refresh spends the refresh token of a row that is leased, and ends the lease.
// It outlives its caller, since tokens that were issued and not saved are the end
// of the login.
func (k *Keeper) refresh(ctx context.Context, r row) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTime)
	defer cancel()
	fresh, err := k.renew(ctx, r.Tokens)
	if errors.Is(err, ErrRejected) {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the Codex login was rejected")
		return k.reject(ctx, r)
	}
	if err != nil {
		_, freeErr := k.write(ctx, `UPDATE logins SET lease_until = 0 WHERE name = $1 AND version = $2`, r.version)
		return errors.Join(err, freeErr)
	}
	for {
		// The version keeps a login that was saved meanwhile.
		_, err := k.write(ctx, `UPDATE logins SET version = $3, sealed = $4, rejected = FALSE, lease_until = 0 WHERE name = $1 AND version = $2`,
			r.version, rand.Text(), k.seal(fresh))
		if err == nil || clock.Sleep(ctx, lookEvery) != nil {
			return err
		}
	}
}

// Reject implements [gateway.Login]. A login that has replaced token is left alone.
func (k *Keeper) Reject(ctx context.Context, token string) error {
	r, err := k.read(ctx)
	if err == nil && r.Access == token {
		err = k.reject(ctx, r)
	}
	return cmp.Or[error](err, rejection())
}

func (k *Keeper) reject(ctx context.Context, r row) error {
	_, err := k.write(ctx, `UPDATE logins SET rejected = TRUE, lease_until = 0 WHERE name = $1 AND version = $2`, r.version)
	return err
}
