package gateway

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/hosts"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/upstream"
)

// tlsHandshakeRecord is the first byte that a TLS client sends.
const tlsHandshakeRecord = 0x16

// serveConnect holds a tunnel open until either end or r's context ends it.
func (s *Session) serveConnect(w http.ResponseWriter, r *http.Request) {
	target, err := hosts.ParseTarget(r.URL.Host, 443)
	if err != nil {
		explain(w, http.StatusBadRequest, err)
		return
	}
	if reason := s.hostRefusal(target); reason != "" {
		s.refuse(w, target, reason)
		return
	}
	ctx := r.Context()
	if s.grant.Network.Mode != Public || len(s.credentials(target)) > 0 {
		hijack(ctx, w, func(jail net.Conn) { s.intercept(ctx, jail, target) })
		return
	}
	host, err := s.gateway.upstream.Tunnel(ctx, target)
	if err != nil {
		s.unreachable(w, target, err)
		return
	}
	defer host.Close()
	defer context.AfterFunc(ctx, func() { host.Close() })()
	hijack(ctx, w, func(jail net.Conn) { upstream.Splice(jail, host, func() { s.traffic.use(target) }) })
}

// hijack accepts a CONNECT and lends its connection to use.
func hijack(ctx context.Context, w http.ResponseWriter, use func(net.Conn)) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		explain(w, http.StatusInternalServerError, fmt.Errorf("take over the connection: %w", err))
		return
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n"); err == nil {
		use(upstream.Resume(conn, buffered.Reader))
	}
}

// intercept plays target's part on conn, and forwards each request that arrives there.
func (s *Session) intercept(ctx context.Context, conn net.Conn, target hosts.Pattern) {
	reader := bufio.NewReader(conn)
	first, err := reader.Peek(1)
	if err != nil {
		return
	}
	origin := Origin{"http", target} // some clients tunnel plain HTTP too
	conn = upstream.Resume(conn, reader)
	if first[0] == tlsHandshakeRecord {
		origin.Scheme = "https"
		conn = tls.Server(conn, &tls.Config{
			NextProtos: []string{"http/1.1"},
			// Whatever name the jail asks for, it gets target's, and the host is told target's.
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
				return s.gateway.authority.Issue(target.Name)
			},
		})
	}
	serveConn(ctx, conn, func(w http.ResponseWriter, r *http.Request) {
		switch named, err := parseOrigin(origin.Scheme, r.Host); {
		case err != nil:
			explain(w, http.StatusBadRequest, err)
		case r.Method == http.MethodConnect || r.URL.Opaque != "":
			explain(w, http.StatusBadRequest, "a request in a tunnel must be for a path")
		case named.Target.Name != target.Name:
			s.refuse(w, named.Target, reasonFronted)
		default:
			s.forward(w, r, origin)
		}
	})
}

// serveConn serves HTTP on one connection until it or ctx ends.
func serveConn(ctx context.Context, conn net.Conn, handle http.HandlerFunc) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	server := http.Server{
		Handler:           handle,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          silent(),
	}
	_ = server.Serve(&oneConn{conn: &watchedConn{conn, done}, done: ctx.Done()}) // always net.ErrClosed
}

// watchedConn says when it is closed, which a server does not after an upgrade.
type watchedConn struct {
	net.Conn
	closed func()
}

func (c *watchedConn) Close() error {
	defer c.closed()
	return c.Conn.Close()
}

// oneConn is a listener that yields one connection, then waits until it is done.
type oneConn struct {
	conn     net.Conn
	accepted bool
	done     <-chan struct{}
}

func (l *oneConn) Accept() (net.Conn, error) {
	if l.accepted {
		<-l.done
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.conn, nil
}

func (l *oneConn) Addr() net.Addr { return l.conn.LocalAddr() }

func (l *oneConn) Close() error { return nil }
