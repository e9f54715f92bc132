package gateway

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/hosts"
)

// Grant is what one jail may do.
type Grant struct {
	Meter   Meter // nil: no model route
	Network Network
	// Setting is the key that Network came from, for refusals to name.
	// Default: network.agent.
	Setting string
	// PackageHosts are the hosts that the repository's trusted set-up used.
	PackageHosts []string
	// Credentials has the operator's registry credentials added to reads.
	// It must be false for a fork's code.
	Credentials bool
}

// Session serves one jail, as both its model's base URL and its HTTP proxy.
type Session struct {
	gateway     *Gateway
	grant       Grant
	ctx         context.Context // ends at Close
	cancel      context.CancelFunc
	modelCalls  chan struct{}
	bound       atomic.Pointer[string] // the path of the only model route, if Bind chose one
	work        conc.WaitGroup
	allowed     hosts.List // under packages and host lists
	connections chan struct{}
	traffic     traffic

	mu          sync.Mutex
	lastFailure *Failure
}

// Open starts a session. Close it when its jail has ended.
func (g *Gateway) Open(grant Grant) *Session {
	grant.Setting = cmp.Or(grant.Setting, "network.agent")
	s := &Session{
		gateway:     g,
		grant:       grant,
		modelCalls:  make(chan struct{}, maxModelCalls),
		connections: make(chan struct{}, maxConnections),
	}
	switch grant.Network.Mode {
	case Packages:
		s.allowed = append(hosts.Valid(grant.PackageHosts), g.config.PackageHosts...)
	case Listed:
		s.allowed = hosts.Valid(grant.Network.Hosts)
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// ServeHTTP answers a request from the jail.
func (s *Session) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect || r.URL.IsAbs() {
		s.serveProxy(w, r)
		return
	}
	for _, route := range s.gateway.models {
		if strings.HasPrefix(r.URL.Path, route.path+"/") {
			s.serveModel(w, r, route)
			return
		}
	}
	http.NotFound(w, r)
}

// Close ends the session's tunnels and model calls. When it returns, every
// call has been metered. It may be called more than once.
func (s *Session) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.work.Wait()
}

// LastFailure says why the latest model call failed. It is nil if that call
// succeeded, or if there was none.
func (s *Session) LastFailure() *Failure {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastFailure
}

func (s *Session) setLastFailure(failure *Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastFailure = failure
}

// spawn starts work that Close waits for, unless the session is closed.
func (s *Session) spawn(work func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.work.Go(work)
	return true
}
