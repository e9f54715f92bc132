package login

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/clock"
	"github.com/moltenhub-app/moltenhub/runner/failure"
)

const (
	defaultIssuer = "https://auth.openai.com"
	// clientID is Codex's, to which the subscription's tokens are issued. It is public.
	clientID = "app_EMoamEEZ73f0CkXaXp7hrann"

	issuerTimeout = 20 * time.Second
	deviceTime    = 15 * time.Minute // how long a code is good
	maxAnswer     = 1 << 20
)

// Device is a sign-in that waits for the account's owner to enter Code at URL.
type Device struct {
	URL, Code string

	id       string
	interval time.Duration
}

// BeginDevice asks the issuer for a code.
func (k *Keeper) BeginDevice(ctx context.Context) (Device, error) {
	var answer struct {
		ID       string      `json:"device_auth_id"`
		Code     string      `json:"user_code"`
		Interval json.Number `json:"interval"` // seconds, as a number or a string
	}
	status, err := k.post(ctx, "/api/accounts/deviceauth/usercode", map[string]string{"client_id": clientID}, &answer)
	if status == http.StatusNotFound {
		return Device{}, failure.Wrap(err, failure.Credentials, "OpenAI does not offer a device login here.", "Import a login with `moltenhub login`.")
	}
	seconds, _ := answer.Interval.Int64()
	return Device{URL: k.issuer() + "/codex/device", Code: answer.Code, id: answer.ID, interval: time.Duration(max(seconds, 1)) * time.Second}, err
}

// AwaitDevice waits until the code has been entered, and returns the login.
func (k *Keeper) AwaitDevice(ctx context.Context, d Device) (Tokens, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, deviceTime, failure.New(failure.User, "The code was not entered in time.", "Sign in again."))
	defer cancel()
	var grant struct {
		Code     string `json:"authorization_code"`
		Verifier string `json:"code_verifier"`
	}
	for {
		status, err := k.post(ctx, "/api/accounts/deviceauth/token", map[string]string{"device_auth_id": d.id, "user_code": d.Code}, &grant)
		if err == nil {
			break
		}
		// The issuer says "not yet" with 403 and 404.
		if refuses(status) {
			return Tokens{}, failure.Wrap(err, failure.Credentials, "OpenAI refused the sign-in.", "Allow device login in ChatGPT's security settings, and sign in again.")
		}
		if err := clock.Sleep(ctx, d.interval); err != nil {
			return Tokens{}, err
		}
	}
	var t Tokens
	if _, err := k.post(ctx, "/oauth/token", url.Values{
		"grant_type": {"authorization_code"}, "client_id": {clientID}, "code": {grant.Code}, "code_verifier": {grant.Verifier},
		"redirect_uri": {k.issuer() + "/deviceauth/callback"},
	}, &t); err != nil {
		return Tokens{}, err
	}
	return t.complete()
}

// renew trades the refresh token for new tokens. Any that the issuer leaves out stay.
func (k *Keeper) renew(ctx context.Context, old Tokens) (Tokens, error) {
	var t Tokens
	status, err := k.post(ctx, "/oauth/token", map[string]string{"grant_type": "refresh_token", "client_id": clientID, "refresh_token": old.Refresh}, &t)
	if refuses(status) {
		return Tokens{}, fmt.Errorf("%w: the issuer answered %d", ErrRejected, status)
	}
	return Tokens{cmp.Or(t.ID, old.ID), cmp.Or(t.Access, old.Access), cmp.Or(t.Refresh, old.Refresh), old.Account}, err
}

func refuses(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusUnauthorized
}

func (k *Keeper) issuer() string {
	return strings.TrimRight(cmp.Or(k.config.Issuer, defaultIssuer), "/")
}

// post sends a form, or anything else as JSON. The status is zero if there was no answer.
func (k *Keeper) post(ctx context.Context, path string, fields, into any) (status int, err error) {
	defer func() {
		if err != nil {
			err = failure.Wrap(fmt.Errorf("post to %s: %w", path, err), failure.Transient, "OpenAI's sign-in service did not give a usable answer.", "Try again in a few minutes.")
		}
	}()
	body, _ := json.Marshal(fields) // strings always encode
	content := "application/json"
	if form, ok := fields.(url.Values); ok {
		body, content = []byte(form.Encode()), "application/x-www-form-urlencoded"
	}
	ctx, cancel := context.WithTimeout(ctx, issuerTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, k.issuer()+path, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", content)
	// A transport follows no redirect, so the tokens go nowhere else.
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return response.StatusCode, errors.New(response.Status)
	}
	return response.StatusCode, json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(into)
}
