// Package traffic records the requests that reach the fake GitHub and lets a
// test disturb them.
//
// Requests are chosen by a pattern, "METHOD /path". A * stands for any method
// or for one segment of the path, and ** for any number of segments. API paths
// are written without the Enterprise Server prefix:
//
//	tap.On("POST /repos/*/*/pulls").Fail(2, http.StatusBadGateway)
//	gate := tap.On(traffic.GitPush).PauseAfter()
package traffic

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
)

// Patterns for git.
const (
	GitFetch = "POST /*/*/git-upload-pack"
	GitPush  = "POST /*/*/git-receive-pack"
)

// Request is an entry of the log.
type Request struct {
	Method, Path string
	Header       http.Header
	Body         string
	Status       int // 0 until it is answered, and for good if the connection was dropped
}

func (r Request) String() string { return r.Method + " " + r.Path }

// Tap sits in front of the fake's handlers.
type Tap struct {
	changed func()
	closed  chan struct{}

	mu    sync.Mutex
	log   []*Request
	rules []*Rule
}

// New returns a Tap that calls changed whenever its log changes.
func New(changed func()) *Tap {
	return &Tap{changed: changed, closed: make(chan struct{})}
}

// Close drops the requests that wait at a gate.
func (t *Tap) Close() { close(t.closed) }

// Requests returns the requests that match pattern, oldest first. "* /**" matches all.
func (t *Tap) Requests(pattern string) []Request {
	matcher := compile(pattern)
	t.mu.Lock()
	defer t.mu.Unlock()
	var found []Request
	for _, r := range t.log {
		if matcher.MatchString(r.String()) {
			found = append(found, *r)
		}
	}
	return found
}

// Count returns how many requests matched pattern.
func (t *Tap) Count(pattern string) int { return len(t.Requests(pattern)) }

func compile(pattern string) *regexp.Regexp {
	wildcards := strings.NewReplacer(`\*\*`, `.*`, `\*`, `[^/]*`)
	return regexp.MustCompile("^" + wildcards.Replace(regexp.QuoteMeta(pattern)) + "$")
}

// Wrap logs and disturbs the requests to next, which gets them with the body
// already received and its length known.
func (t *Tap) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			cut(w)
			return
		}
		r = r.Clone(r.Context())
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil

		entry := &Request{Method: r.Method, Path: r.URL.Path, Header: r.Header, Body: string(body)}
		disturb, logged := t.admit(entry), &statusWriter{ResponseWriter: w, tap: t, entry: entry}
		t.changed()
		if disturb == nil {
			next.ServeHTTP(logged, r)
			return
		}
		held := httptest.NewRecorder()
		if !disturb(held, func() { next.ServeHTTP(held, r) }) {
			cut(w)
			return
		}
		maps.Copy(w.Header(), held.Header())
		logged.WriteHeader(held.Code)
		_, _ = held.Body.WriteTo(w)
	})
}

// admit logs a request and returns the fault it is to suffer, if any.
func (t *Tap) admit(entry *Request) fault {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.log = append(t.log, entry)
	for _, rule := range t.rules {
		if rule.takes(entry) {
			return rule.fault
		}
	}
	return nil
}

// cut closes the connection within the answer's headers. Any sooner, and curl and
// net/http would take it for a stale connection and quietly repeat the request.
func cut(w http.ResponseWriter) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 1\r\n")
		conn.Close()
	}
}

// statusWriter logs the status before the client can see it.
type statusWriter struct {
	http.ResponseWriter
	tap   *Tap
	entry *Request
}

func (w *statusWriter) WriteHeader(status int) {
	w.tap.mu.Lock()
	w.entry.Status = status
	w.tap.mu.Unlock()
	w.tap.changed()
	w.ResponseWriter.WriteHeader(status)
}
