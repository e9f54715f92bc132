// Package registry is a package registry on loopback, for the real package
// managers: a Go module proxy, an npm registry and a Python index in one.
//
// It speaks TLS under every name in example.com, which the product's
// network.addresses setting sends to it. A package whose name has "private" in
// it needs the Token. Like a public registry, it takes no upload from a stranger.
package registry

import (
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// The names of the registry.
const (
	Host = "registry.example.com"
	// Stranger reaches the same server, as another host.
	Stranger = "stranger.example.com"

	GoProxy  = "https://" + Host + "/go"
	Npm      = "https://" + Host + "/npm/"
	PipIndex = "https://" + Host + "/simple"
)

// Version is the version of every package.
const Version = "1.0.0"

// Files are a package's files, by path.
type Files = map[string]string

// Request is one that reached the registry.
type Request struct {
	Method, Host, Path string
	Signed             bool // with the Token
}

// Server is a running registry.
type Server struct {
	Token string

	server   *httptest.Server
	certFile string

	mu       sync.Mutex
	content  map[string][]byte
	requests []Request
}

// Start starts a registry, and writes its certificate into dir.
func Start(dir string) (*Server, error) {
	s := &Server{Token: "dummy-" + rand.Text(), certFile: filepath.Join(dir, "registry.pem"), content: map[string][]byte{}}
	s.server = httptest.NewTLSServer(http.HandlerFunc(s.serve))
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.server.Certificate().Raw})
	if err := os.WriteFile(s.certFile, cert, 0o600); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close stops the registry.
func (s *Server) Close() { s.server.Close() }

// Config returns the network section of an operator who can reach the registry
// and has a login to it.
func (s *Server) Config() string {
	return fmt.Sprintf("network:\n  addresses: {%[1]s: %[3]q, %[2]s: %[3]q}\n  credentials: [{host: %[1]s, token: %[4]s}]\n",
		Host, Stranger, s.server.Listener.Addr(), s.Token)
}

// Env returns the variable that has the product trust the registry.
func (s *Server) Env() []string { return []string{"SSL_CERT_FILE=" + s.certFile} }

// Requests returns the requests so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) put(path string, content []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.content[path] = content
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	request := Request{r.Method, r.Host, r.URL.Path, r.Header.Get("Authorization") == "Bearer "+s.Token}
	s.mu.Lock()
	s.requests = append(s.requests, request)
	content, found := s.content[request.Path]
	s.mu.Unlock()

	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead, strings.Contains(request.Path, "private") && !request.Signed:
		http.Error(w, "log in first", http.StatusUnauthorized)
	case !found:
		http.NotFound(w, r)
	default:
		if strings.HasSuffix(request.Path, "/") {
			w.Header().Set("Content-Type", "text/html") // pip reads no other index
		}
		_, _ = w.Write(content) // the client reports a short read
	}
}
