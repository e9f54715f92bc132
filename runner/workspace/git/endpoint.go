package git

import (
	"context"
	"encoding/base64"
	"errors"
	"net/url"
	"slices"
)

// Endpoint is the address of a remote that is reached with the user's own git and ssh set-up.
type Endpoint string

// Run runs c, which ends in its options, against the endpoint with the given
// refspecs or patterns. A password in the address reaches git only through its environment.
func (e Endpoint) Run(ctx context.Context, c Command, operands ...string) ([]byte, error) {
	address, login := e.split()
	c.Args = slices.Concat(c.Args, []string{"--", address}, operands)
	c.Config = append(c.Config, "protocol.version=2", "http.lowSpeedLimit=1", "http.lowSpeedTime=120")
	c.personal = true

	if _, ok := login.Password(); ok {
		c.Env = append(c.Env, "MOLTENHUB_GIT_HEADER=Authorization: Basic "+basic(login))
		c.secretConfig = "http.extraHeader=MOLTENHUB_GIT_HEADER"
		// Git would send the header on to wherever it is redirected.
		c.Config = append(c.Config, "http.followRedirects=false")
	}
	out, err := c.Run(ctx)
	failed, ok := errors.AsType[*Error](err)
	if !ok {
		return out, err
	}
	if failed.Verb == "push" {
		failed.Stderr += string(out) // the reason for each ref
	}
	return nil, classifyRemote(failed, login)
}

// split separates the address from the login, which may be nil.
func (e Endpoint) split() (address string, login *url.Userinfo) {
	u, err := url.Parse(string(e))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return string(e), nil
	}
	login = u.User
	if _, ok := login.Password(); !ok {
		return string(e), login
	}
	u.User = nil
	return u.String(), login
}

func basic(login *url.Userinfo) string {
	password, _ := login.Password()
	return base64.StdEncoding.EncodeToString([]byte(login.Username() + ":" + password))
}

// secrets returns the forms in which a login could be repeated by git or a server.
func secrets(login *url.Userinfo) []string {
	if password, ok := login.Password(); ok {
		return []string{basic(login), password}
	} else if login != nil {
		return []string{login.Username() + "@"} // some hosts take a token as the user
	}
	return nil
}
