package stage

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
)

const hookPath = "/api/github/hook"

// AddNode adds a node, not yet started, with a data directory of its own and
// env laid over its environment. The stage needs [Options.DatabaseURL]. From
// now on, webhooks pass through a load balancer.
func (s *Stage) AddNode(env ...string) *Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	node := s.newNode("data-"+strconv.Itoa(len(s.nodes)+1), env)
	s.nodes = append(s.nodes, node)
	if s.balancer == nil {
		s.balancer = httptest.NewServer(&balancer{nodes: s.Nodes})
		s.GitHub.SetWebhookURL(s.balancer.URL + hookPath)
	}
	return node
}

// Nodes returns every node, the stage's own first.
func (s *Stage) Nodes() []*Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.nodes)
}

// routeWebhooks points GitHub at a lone node, whose port changes with each start.
func (s *Stage) routeWebhooks() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.balancer == nil {
		s.GitHub.SetWebhookURL(s.URL() + hookPath)
	}
}

// balancer gives requests to the live nodes in turn. Like a real one, it tries
// another node only if the request cannot have arrived.
type balancer struct {
	nodes func() []*Node
	turn  atomic.Int64
}

func (b *balancer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	pool := slices.DeleteFunc(b.nodes(), func(n *Node) bool {
		return !n.Live() || slices.Contains(n.env, "MOLTENHUB_ROLE=worker")
	})
	turn := int(b.turn.Add(1))
	for i := range pool {
		response, err := forward(r, body, pool[(turn+i)%len(pool)])
		if errors.Is(err, syscall.ECONNREFUSED) {
			continue
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		maps.Copy(w.Header(), response.Header)
		w.WriteHeader(response.StatusCode)
		_, _ = io.Copy(w, response.Body) // the status is what GitHub records
		response.Body.Close()
		return
	}
	http.Error(w, "no node is live", http.StatusServiceUnavailable)
}

func forward(r *http.Request, body []byte, to *Node) (*http.Response, error) {
	request, err := http.NewRequestWithContext(r.Context(), r.Method, to.URL()+r.URL.RequestURI(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header, request.Close = r.Header, true
	return http.DefaultClient.Do(request)
}
