package git

import (
	"context"
	"encoding/base64"
	"errors"
	"net/url"
	"slices"
	"strings"
)

// Endpoint is a remote repository and the way in.
type Endpoint struct {
	URL   string
	Token string // "": the user's own git and ssh set-up applies
}

// Run runs c, which ends in its options, against the endpoint with the given
// refspecs or patterns. Secrets reach git only through its environment.
func (e Endpoint) Run(ctx context.Context, c Command, operands ...string) ([]byte, error) {
	address, login := e.split()
	c.Args = slices.Concat(c.Args, []string{"--", address}, operands)
	c.Config = append(c.Config, "protocol.version=2", "http.lowSpeedLimit=1", "http.lowSpeedTime=120")
	c.personal = e.Token == ""

	var secrets []string
	if password, ok := login.Password(); ok {
		basic := base64.StdEncoding.EncodeToString([]byte(login.Username() + ":" + password))
		secrets = append(secrets, basic, password)
		c.Env = append(c.Env, "MOLTENHUB_GIT_HEADER=Authorization: Basic "+basic)
		c.secretConfig = "http.extraHeader=MOLTENHUB_GIT_HEADER"
		// Git would send the header on to wherever it is redirected.
		c.Config = append(c.Config, "http.followRedirects=false")
	} else if login != nil {
		secrets = append(secrets, login.Username()+"@") // some hosts take a token as the user
	}

	out, err := c.Run(ctx)
	failed, ok := errors.AsType[*Error](err)
	if !ok {
		return out, err
	}
	if failed.Verb == "push" {
		failed.Stderr += string(out) // the reason for each ref
	}
	for _, secret := range secrets {
		if secret != "" {
			failed.Stderr = strings.ReplaceAll(failed.Stderr, secret, "***")
		}
	}
	return nil, classifyRemote(failed)
}

// split separates the address from the login, which may be nil.
func (e Endpoint) split() (address string, login *url.Userinfo) {
	address = e.URL
	if u, err := url.Parse(e.URL); err == nil && (u.Scheme == "http" || u.Scheme == "https") {
		login = u.User
		if _, ok := login.Password(); ok {
			u.User = nil
			address = u.String()
		}
	}
	if e.Token != "" {
		login = url.UserPassword("x-access-token", e.Token)
	}
	return address, login
}
