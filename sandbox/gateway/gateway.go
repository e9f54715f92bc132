// Package gateway is a jail's only way out.
//
// A jail has no network and no credential, only a socket to a [Session], which
// it uses in two ways.
//
// As the model's base URL, the session passes inference routes only. It adds
// the real key, asks the [Meter] before each call and tells it the cost after.
// Whatever has the provider reach the internet counts as network.
//
// As the HTTP proxy, the session applies a [Network] policy. Under public it
// tunnels TLS untouched. Otherwise, and for hosts that get the operator's
// credentials, it ends TLS with an authority that only jails trust, checks each
// request, and makes its own connection to the host. A jail therefore cannot
// name one host to the gateway and another to a shared front end.
//
// To add a provider, implement [wire.Protocol] and give it a route in account.go.
package gateway

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/net/http/httpproxy"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/authority"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/upstream"
)

// Options are the operator's settings.
type Options struct {
	OpenAI, Anthropic, Augment Provider

	Network Config
	// Getenv reads the operator's HTTPS_PROXY, HTTP_PROXY, NO_PROXY (each in
	// either case) and SSL_CERT_FILE. If it is nil, none is set.
	Getenv func(string) string
	// Resolver and Dialer default to the system's.
	Resolver upstream.Resolver
	Dialer   upstream.Dialer
}

// Gateway holds what all sessions share. It is safe for concurrent use.
type Gateway struct {
	config    Config
	models    []*modelRoute
	keys      sync.Map // those that SetKey gave, by variable
	login     Login
	upstream  *upstream.Client
	authority *authority.Authority
	roots     authority.Roots
}

// New checks the options and returns a gateway. A missing model key is not an
// error here, since set-up and tests need none; it fails each model call.
func New(options Options) (*Gateway, error) {
	if err := options.Network.Validate(); err != nil {
		return nil, err
	}
	models, err := modelRoutes(options)
	if err != nil {
		return nil, err
	}
	g := &Gateway{config: options.Network, models: models}
	if g.authority, err = authority.New(); err != nil {
		return nil, err
	}
	if g.roots, err = authority.LoadRoots(options.variable("SSL_CERT_FILE")); err != nil {
		return nil, fmt.Errorf("read SSL_CERT_FILE: %w", err)
	}
	g.upstream, err = upstream.New(upstream.Options{
		Private:   options.Network.PrivateHosts,
		Addresses: options.Network.Addresses,
		Proxy: httpproxy.Config{
			HTTPProxy:  options.variable("HTTP_PROXY"),
			HTTPSProxy: options.variable("HTTPS_PROXY"),
			NoProxy:    options.variable("NO_PROXY"),
		},
		Roots:    g.roots.Pool,
		Resolver: options.Resolver,
		Dialer:   options.Dialer,
	})
	if err != nil {
		return nil, err
	}
	return g, nil
}

// CABundle returns, as PEM, the certificates for jails to trust: the gateway's
// own, the system's and the operator's. The first changes with each [New].
func (g *Gateway) CABundle() []byte {
	return append(g.authority.PEM(), g.roots.PEM...)
}

func (o Options) variable(name string) string {
	if o.Getenv == nil {
		return ""
	}
	return cmp.Or(o.Getenv(name), o.Getenv(strings.ToLower(name)))
}
