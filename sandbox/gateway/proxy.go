package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/hosts"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/upstream"
)

// maxConnections keeps one jail from using up the server's file descriptors.
const maxConnections = 512

// serveProxy answers a CONNECT, or a request for an absolute URL.
func (s *Session) serveProxy(w http.ResponseWriter, r *http.Request) {
	if s.ctx.Err() != nil {
		explain(w, http.StatusServiceUnavailable, errClosed)
		return
	}
	select {
	case s.connections <- struct{}{}:
		defer func() { <-s.connections }()
	default:
		explain(w, http.StatusServiceUnavailable, fmt.Sprintf("a jail may have %d connections at once", maxConnections))
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	r = r.WithContext(ctx)

	if r.Method == http.MethodConnect {
		s.serveConnect(w, r)
		return
	}
	origin, err := parseOrigin(r.URL.Scheme, r.URL.Host)
	if err != nil {
		explain(w, http.StatusBadRequest, err)
		return
	}
	s.forward(w, r, origin)
}

// forward checks one request and sends it to origin. Redirects go back to the
// jail, so each hop is checked, and signed, on its own.
func (s *Session) forward(w http.ResponseWriter, r *http.Request, origin Origin) {
	if reason := s.requestRefusal(r, origin.Target); reason != "" {
		s.refuse(w, origin.Target, reason)
		return
	}
	credential := s.credentialFor(r, origin)
	proxy := httputil.ReverseProxy{
		Transport: s.gateway.upstream,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host, p.Out.Host = origin.Scheme, origin.host(), ""
			p.Out.URL.RawQuery = r.URL.RawQuery // as it came: download URLs are signed
			if s.grant.Network.Mode == Packages || credential != nil {
				p.Out.Header = readHeader(r.Header)
			}
			if credential != nil {
				credential.add(p.Out.Header)
			}
		},
		ModifyResponse: func(response *http.Response) error {
			s.traffic.use(origin.Target)
			if credential == nil {
				return nil
			}
			return credential.conceal(response)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if credential != nil && !errors.Is(err, upstream.ErrPrivate) {
				err = errors.New(credential.secrets().String(err.Error())) // it may quote a malformed reply
			}
			s.unreachable(w, origin.Target, err)
		},
		ErrorLog: silent(),
	}
	proxy.ServeHTTP(w, r)
}

func (s *Session) refuse(w http.ResponseWriter, target hosts.Pattern, reason string) {
	explain(w, http.StatusForbidden, s.traffic.block(target, reason))
}

func (s *Session) unreachable(w http.ResponseWriter, target hosts.Pattern, err error) {
	if errors.Is(err, upstream.ErrPrivate) {
		s.refuse(w, target, reasonPrivate)
		return
	}
	explain(w, http.StatusBadGateway, fmt.Errorf("reach %s: %w", target.Short(), err))
}

func explain(w http.ResponseWriter, status int, cause any) {
	http.Error(w, fmt.Sprint("moltenhub: ", cause), status)
}

// silent drops net/http's complaints about broken connections, with which a
// jail could fill the server's log.
func silent() *log.Logger { return log.New(io.Discard, "", 0) }
