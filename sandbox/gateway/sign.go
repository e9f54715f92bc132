package gateway

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/wire"
)

// sign chooses the call's account: the subscription if there is one, else the key.
func (c *call) sign(ctx context.Context, refused string) *Failure {
	if login := c.session.gateway.login; login != nil && c.route.path == OpenAIPath {
		access, err := login.Access(ctx, refused)
		if err != nil {
			return refusal(http.StatusPaymentRequired, CodeNotAdmitted, err)
		}
		if access.Token != "" {
			c.account = account{wire.Credential{Key: access.Token, Account: access.Account}, access.BaseURL, true}
			return nil
		}
	}
	var err error
	if c.account, err = c.route.account(); err != nil || c.account.Key == "" {
		missing := refusal(http.StatusUnauthorized, CodeMissingKey, cmp.Or(err, fmt.Errorf("the server has no model key: set %s", c.route.Variable)))
		missing.KeyVariable = c.route.Variable
		return missing
	}
	return nil
}

// send makes the call. A subscription's token that is refused is renewed once.
func (c *call) send(ctx context.Context) (*http.Response, *Failure) {
	for renewed := false; ; renewed = true {
		response, err := c.post(ctx)
		if err != nil {
			return nil, refusal(http.StatusBadGateway, CodeUnreachable, fmt.Errorf("reach the model provider: %w", err))
		}
		if response.StatusCode != http.StatusUnauthorized || !c.account.subscribed {
			return response, nil
		}
		response.Body.Close()
		if renewed {
			err := c.session.gateway.login.Reject(ctx, c.account.Key)
			return nil, refusal(http.StatusPaymentRequired, CodeNotAdmitted, cmp.Or(err, errors.New("the subscription was refused")))
		}
		if failure := c.sign(ctx, c.account.Key); failure != nil {
			return nil, failure
		}
	}
}

func (c *call) post(ctx context.Context) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.account.baseURL+c.endpoint, bytes.NewReader(c.body))
	if err != nil {
		return nil, err
	}
	request.Header = c.route.RequestHeader(c.header, c.account.Credential)
	// A transport follows no redirect, so the key goes nowhere else.
	return c.session.gateway.upstream.Unguarded().RoundTrip(request)
}
