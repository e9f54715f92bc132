// Package fakehub is a stand-in for Molten Hub on loopback, with one agent to
// bind and any number that talk to it.
//
// It plays either the hosted hub or the open-source server, and refuses what
// the one that it plays refuses. A bind token works once, a delivery comes
// again until it is acknowledged, and a client_msg_id is delivered once.
package fakehub

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"sync"
)

// The agents that there are besides the bound one.
const (
	Dispatcher = "11111111-1111-4111-8111-111111111111"
	Neighbour  = "22222222-2222-4222-8222-222222222222"
	// Stranger has no trust edge to the bound agent.
	Stranger = "33333333-3333-4333-8333-333333333333"
)

// Options choose the hub that is played.
type Options struct {
	OpenSource  bool
	NoWebSocket bool // as behind a proxy that cannot upgrade
}

// Server is a running hub.
type Server struct {
	// URL is the base of the API.
	URL                   string
	BindToken, AgentToken string

	opts Options
	http *httptest.Server

	mu      sync.Mutex
	changed chan struct{}
	closed  chan struct{}
	bound   bool
	revoked bool
	faults  map[string]Fault
	calls   map[string]int
	sockets int
	profile json.RawMessage
	queue   []*letter
	replies []Reply
}

// letter is a message for the bound agent that has not been acknowledged.
type letter struct {
	id, from string
	body     json.RawMessage
	delivery string // empty unless it is leased
}

// Reply is a message that the bound agent has sent.
type Reply struct {
	To, ID string
	A2A    bool
	Body   json.RawMessage
}

// Fault is how a route goes wrong.
type Fault int

// The faults.
const (
	None       Fault = iota
	Down             // answers 503
	LostAnswer       // does its work, and then answers 503
)

// Start starts a hub. The caller must Close it.
func Start(opts Options) *Server {
	s := &Server{
		opts: opts, BindToken: "b_" + rand.Text(), AgentToken: "t_" + rand.Text(),
		changed: make(chan struct{}), closed: make(chan struct{}), faults: map[string]Fault{}, calls: map[string]int{},
	}
	routes := s.routes()
	s.http = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, pattern := routes.Handler(r)
		name := path.Base(r.URL.Path)
		if pattern == "" {
			name = "unknown"
		} else if path.Base(pattern) == "{agent}" {
			name = "a2a"
		}
		var fault Fault
		s.change(func() { s.calls[name], fault = s.calls[name]+1, s.faults[name] })
		switch fault {
		case None:
			routes.ServeHTTP(w, r)
			return
		case LostAnswer:
			routes.ServeHTTP(httptest.NewRecorder(), r)
		case Down:
		}
		refuse(w, http.StatusServiceUnavailable, "unavailable")
	}))
	s.URL = s.http.URL + "/v1"
	return s
}

// Close stops the hub.
func (s *Server) Close() {
	close(s.closed)
	s.http.Close()
}

func (s *Server) change(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
	close(s.changed)
	s.changed = make(chan struct{})
}

func read[T any](s *Server, get func() T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return get()
}

// WaitFor returns once done reports true, or ctx ends. It asks again after each
// change to the hub, so done must depend on nothing else.
func (s *Server) WaitFor(ctx context.Context, done func() bool) error {
	for {
		changed := read(s, func() chan struct{} { return s.changed })
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Send queues a JSON message for the bound agent, and returns its ID.
func (s *Server) Send(from, format string, args ...any) string {
	l := &letter{id: rand.Text(), from: from, body: fmt.Appendf(nil, format, args...)}
	s.change(func() { s.queue = append(s.queue, l) })
	return l.id
}

// ExpireLeases does what a minute without an acknowledgement does.
func (s *Server) ExpireLeases() {
	s.change(func() {
		for _, l := range s.queue {
			l.delivery = ""
		}
	})
}

// Revoke makes the agent's token worthless.
func (s *Server) Revoke() { s.change(func() { s.revoked = true }) }

// Break gives a fault to routes, which are named by the last part of their paths.
func (s *Server) Break(fault Fault, routes ...string) {
	s.change(func() {
		for _, route := range routes {
			s.faults[route] = fault
		}
	})
}

// Calls counts the calls to the routes, or to all if none is named.
func (s *Server) Calls(routes ...string) int {
	return read(s, func() (n int) {
		for route, calls := range s.calls {
			if len(routes) == 0 || slices.Contains(routes, route) {
				n += calls
			}
		}
		return n
	})
}

// Sockets counts the open WebSockets.
func (s *Server) Sockets() int { return read(s, func() int { return s.sockets }) }

// Unacknowledged counts the messages that the agent has not settled.
func (s *Server) Unacknowledged() int { return read(s, func() int { return len(s.queue) }) }

// Profile returns the metadata that the agent registered.
func (s *Server) Profile() string { return read(s, func() string { return string(s.profile) }) }

// Replies returns what the hub has delivered for the agent.
func (s *Server) Replies() []Reply { return read(s, func() []Reply { return slices.Clone(s.replies) }) }
