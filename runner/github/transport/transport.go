// Package transport is what every request to GitHub passes through: patience
// with a new token, a fence that stops a replaced worker's writes, a guard that
// keeps credentials on the API's hosts, a cache that makes reads conditional,
// and a pool of connections.
package transport

import (
	"net"
	"net/http"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/github/lag"
	"github.com/moltenhub-app/moltenhub/runner/github/site"
)

// Timeout bounds one request to the API. GitHub itself gives up after ten seconds.
const Timeout = 30 * time.Second

const cacheSize = 4 << 20

// ToAPI returns the way to a site's API over a pool. Credentials are added above it.
func ToAPI(to site.Site, pool http.RoundTripper) http.RoundTripper {
	return lag.OfAPI(fenced{confined{to, newCache(pool, cacheSize)}})
}

// NewPool returns a transport that keeps enough connections alive for the
// calls that tasks make side by side.
func NewPool() *http.Transport {
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout:   10 * time.Second,
		ResponseHeaderTimeout: Timeout,
		MaxIdleConnsPerHost:   32,
		IdleConnTimeout:       90 * time.Second,
		ForceAttemptHTTP2:     true,
		HTTP2:                 &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
	}
}

// confined keeps credentials from following a redirect to another host. They
// are added below http.Client, whose own guard therefore never sees them.
type confined struct {
	site site.Site
	next http.RoundTripper
}

func (c confined) RoundTrip(req *http.Request) (*http.Response, error) {
	if !c.site.ServesAPI(req.URL) {
		req = req.Clone(req.Context())
		req.Header.Del("Authorization")
	}
	return c.next.RoundTrip(req)
}
