package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/moltenhub-app/moltenhub/app/hub/client"
	"github.com/moltenhub-app/moltenhub/app/hub/initfile"
	"github.com/moltenhub-app/moltenhub/runner/clock"
	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/vault"
)

// ErrNoToken means that no hub token is given or kept.
var ErrNoToken = errors.New("there is no hub token")

// rivalBind is how long a node that lost the race for a bind token gives the
// winner to store what it got.
const rivalBind = 2 * time.Second

// Login finds the token that the hub accepts.
type Login struct {
	initfile.Hub
	DB    *database.DB
	Vault *vault.Vault
	// Hide is told each secret that the login handles.
	Hide func(...string)
}

// Connect tries the agent token, then the token that was kept from an earlier
// bind, and then binds. With no token it makes no call at all.
func (l Login) Connect(ctx context.Context) (*client.Client, error) {
	l.Hide(l.AgentToken, l.BindToken)
	kept, err := l.kept(ctx)
	if err != nil {
		return nil, err
	}
	if l.bindToken() == "" && kept.Token == "" {
		return nil, ErrNoToken
	}
	anonymous := client.New(l.BaseURL, "")
	if err := anonymous.Ping(ctx); err != nil {
		// Not wrapped: a proxy's 401 says nothing of the token.
		return nil, fmt.Errorf("the hub's ping failed: %s", err.Error())
	}
	c, err := l.verify(ctx, client.Binding{Token: l.AgentToken})
	switch {
	case !errors.Is(err, client.ErrRejected):
		return c, err
	case kept.Token != "":
		return l.verify(ctx, kept)
	}
	bound, err := anonymous.Bind(ctx, l.bindToken(), l.Handle)
	if errors.Is(err, client.ErrRejected) && l.DB.Shared() && clock.Sleep(ctx, rivalBind) == nil {
		if kept, _ = l.kept(ctx); kept.Token != "" {
			return l.verify(ctx, kept)
		}
	}
	if err != nil {
		return nil, err
	}
	// The bind token is spent, so not even a shutdown may lose what it bought.
	if err := l.keep(context.WithoutCancel(ctx), bound); err != nil {
		return nil, err
	}
	return l.verify(ctx, bound)
}

// bindToken returns the token to bind with. One variable holds either kind.
func (l Login) bindToken() string { return cmp.Or(l.BindToken, l.AgentToken) }

func (l Login) digest() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(l.bindToken()))) }

func (l Login) purpose() string { return "hub/" + l.BaseURL }

func (l Login) verify(ctx context.Context, b client.Binding) (*client.Client, error) {
	if b.Token == "" {
		return nil, client.ErrRejected
	}
	l.Hide(b.Token)
	c := client.New(l.APIBase(b.APIBase), b.Token)
	if err := c.Verify(ctx); err != nil {
		return nil, fmt.Errorf("verify the hub token: %w", err)
	}
	return c, nil
}

// kept returns this hub's binding, unless another bind token has been given since.
func (l Login) kept(ctx context.Context) (b client.Binding, err error) {
	var (
		digest string
		token  []byte
	)
	err = l.DB.QueryRowContext(ctx, `SELECT digest, api_base, token FROM hub_bindings WHERE url = $1`, l.BaseURL).Scan(&digest, &b.APIBase, &token)
	if errors.Is(err, sql.ErrNoRows) || err == nil && l.bindToken() != "" && digest != l.digest() {
		return client.Binding{}, nil
	}
	if err == nil {
		token, err = l.Vault.Open(l.purpose(), token)
	}
	if err != nil {
		return client.Binding{}, fmt.Errorf("read the kept hub token: %w", err)
	}
	b.Token = string(token)
	return b, nil
}

func (l Login) keep(ctx context.Context, b client.Binding) error {
	err := l.DB.Write(ctx, func(tx *database.Tx) error {
		_, err := tx.ExecContext(ctx, `
			INSERT INTO hub_bindings (url, digest, api_base, token) VALUES ($1, $2, $3, $4)
			ON CONFLICT (url) DO UPDATE SET digest = $2, api_base = $3, token = $4`,
			l.BaseURL, l.digest(), l.APIBase(b.APIBase), l.Vault.Seal(l.purpose(), []byte(b.Token)))
		return err
	})
	if err != nil {
		return fmt.Errorf("keep the hub token: %w", err)
	}
	return nil
}
