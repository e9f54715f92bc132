package login

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"time"
)

// Tokens are a login, under the names that the issuer and Codex give them.
type Tokens struct {
	ID      string `json:"id_token"`
	Access  string `json:"access_token"`
	Refresh string `json:"refresh_token"`
	Account string `json:"account_id"`
}

// ParseAuthFile reads the auth.json of a CODEX_HOME. Its errors quote none of it.
func ParseAuthFile(data []byte) (Tokens, error) {
	var file struct {
		Tokens *Tokens `json:"tokens"`
	}
	switch {
	case json.Unmarshal(data, &file) != nil:
		return Tokens{}, errors.New("it is not the JSON that `codex login` writes")
	case file.Tokens == nil:
		return Tokens{}, errors.New("it holds no ChatGPT login; for an API key, set OPENAI_API_KEY")
	}
	return file.Tokens.complete()
}

// complete takes the account from the ID token if need be, and checks the rest.
func (t Tokens) complete() (Tokens, error) {
	t.Account = cmp.Or(t.Account, claimsOf(t.ID).Auth.Account)
	for _, value := range []string{t.Access, t.Refresh, t.Account} {
		if value == "" || strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return Tokens{}, errors.New("its access token, refresh token or account is missing or damaged")
		}
	}
	return t, nil
}

// endsWithin is false for a token that names no end. It is renewed when it is refused.
func (t Tokens) endsWithin(d time.Duration) bool {
	end := claimsOf(t.Access).End
	return end != 0 && time.Until(time.Unix(end, 0)) <= d
}

type claims struct {
	End   int64  `json:"exp"`
	Email string `json:"email"`
	Auth  struct {
		Account string `json:"chatgpt_account_id"`
		Plan    string `json:"chatgpt_plan_type"`
	} `json:"https://api.openai.com/auth"`
}

// claimsOf reads a JWT without checking it, which is the provider's business.
func claimsOf(token string) (c claims) {
	if parts := strings.Split(token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &c) // an opaque token has no claims
	}
	return c
}
