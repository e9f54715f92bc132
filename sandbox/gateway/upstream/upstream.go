// Package upstream makes the server's connections on a jail's behalf.
//
// The server sits inside the operator's network, and a public name can resolve
// to any address. So a name is resolved here, its addresses are checked, and
// the address that was checked is the one dialled.
//
// Behind the operator's proxy it is the proxy that resolves and dials. A name
// is then refused if it is known here to be private; beyond that, the proxy's
// own rules must protect its network.
package upstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/hosts"
)

const connectTimeout = 30 * time.Second

// Resolver looks up names, as [net.Resolver] does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Dialer opens connections, as [net.Dialer] does.
type Dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// Options describe the operator's network.
type Options struct {
	Private   []Exception
	Addresses map[hosts.Pattern]Address // dialled in place of resolving, and never through the proxy
	Proxy     httpproxy.Config
	Roots     *x509.CertPool // nil: the system's
	Resolver  Resolver       // nil: the system's
	Dialer    Dialer         // nil: the system's
}

// Client is an [http.RoundTripper] and a maker of tunnels, both guarded.
type Client struct {
	options Options
	proxy   func(*url.URL) (*url.URL, error)
	// Two transports, so that the proxy's own address, which is usually
	// private, is dialled only as a proxy.
	direct, unguarded *http.Transport
}

// New checks the proxy settings and returns a client.
func New(options Options) (*Client, error) {
	if err := checkProxy(options.Proxy); err != nil {
		return nil, err
	}
	options.Resolver = cmp.Or[Resolver](options.Resolver, net.DefaultResolver)
	options.Dialer = cmp.Or[Dialer](options.Dialer, &net.Dialer{Timeout: connectTimeout})
	c := &Client{options: options, proxy: options.Proxy.ProxyFunc()}

	c.unguarded = c.transport(options.Dialer.DialContext)
	c.unguarded.Proxy = func(r *http.Request) (*url.URL, error) { return c.proxy(r.URL) }
	c.direct = c.transport(func(ctx context.Context, _, address string) (net.Conn, error) {
		target, err := hosts.ParseTarget(address, 0)
		if err != nil {
			return nil, err
		}
		return c.dial(ctx, target)
	})
	return c, nil
}

func (c *Client) transport(dial func(context.Context, string, string) (net.Conn, error)) *http.Transport {
	return &http.Transport{
		DialContext:         dial,
		TLSClientConfig:     &tls.Config{RootCAs: c.options.Roots},
		TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2:   true,
		MaxIdleConns:        256,
		MaxIdleConnsPerHost: 32, // package managers download in parallel
		IdleConnTimeout:     90 * time.Second,
	}
}

// Unguarded returns a transport for URLs that the operator chose. It uses the
// operator's proxy and roots, and reaches any address.
func (c *Client) Unguarded() http.RoundTripper { return c.unguarded }

// RoundTrip sends a request for a URL that a jail chose.
func (c *Client) RoundTrip(r *http.Request) (*http.Response, error) {
	target, err := hosts.ParseOrigin(r.URL.Scheme, r.URL.Host)
	if err != nil {
		return nil, err
	}
	switch proxy, err := c.proxyFor(r.Context(), r.URL, target); {
	case err != nil:
		return nil, err
	case proxy != nil:
		return c.unguarded.RoundTrip(r)
	default:
		return c.direct.RoundTrip(r)
	}
}

// Tunnel connects to a host that a jail chose.
func (c *Client) Tunnel(ctx context.Context, target hosts.Pattern) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	proxy, err := c.proxyFor(ctx, &url.URL{Scheme: "https", Host: target.String()}, target)
	if err != nil {
		return nil, err
	}
	if proxy == nil {
		return c.dial(ctx, target)
	}
	conn, err := c.connect(ctx, proxy, target)
	if err != nil {
		return nil, fmt.Errorf("connect through the operator's proxy: %w", err)
	}
	return conn, nil
}
