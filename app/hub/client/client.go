// Package client makes every call to Molten Hub.
//
// Hubs differ. The hosted one keeps its message routes under /runtime and also
// speaks A2A; the open-source server keeps them under /openclaw and refuses
// fields that it does not know. The client finds out by asking, and sends only
// what both take.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"
)

const (
	// callTimeout is how long the hub may take, beyond any wait that it was asked for.
	callTimeout = 20 * time.Second
	// maxAnswer holds the largest task twice, escaped, as a delivery does.
	maxAnswer = 64 << 20
)

// ErrRejected means that the hub does not accept the token.
var ErrRejected = errors.New("the hub rejected the token")

// Refusal is an answer other than success.
type Refusal struct {
	Route  string
	Status int
	Reason string // the hub's own code, if it gave one
}

func (r *Refusal) Error() string {
	if r.Reason == "" {
		return fmt.Sprintf("%s answered %d", r.Route, r.Status)
	}
	return fmt.Sprintf("%s answered %d (%.80s)", r.Route, r.Status, r.Reason)
}

// Is makes a 401 an [ErrRejected].
func (r *Refusal) Is(target error) bool {
	return target == ErrRejected && r.Status == http.StatusUnauthorized
}

// Final reports whether the same call would only be refused again.
func Final(err error) bool {
	status := statusOf(err)
	return status != 0 && status < 500 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Status
	}
	return 0
}

// Client is one agent at one hub. It is safe for concurrent use.
type Client struct {
	base, token string
	http        *http.Client

	openClaw atomic.Bool // the message routes were last found under /openclaw
	noA2A    atomic.Bool
}

// New returns a client for the API at base. Only [Client.Ping] and
// [Client.Bind] work without a token.
func New(base, token string) *Client {
	// A redirect could take a token to a host that the operator did not name.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{base: base, token: token, http: &http.Client{CheckRedirect: stay}}
}

// Ping reports whether the hub is up.
func (c *Client) Ping(ctx context.Context) error { return c.probe(ctx, "/ping") }

// Health reports whether the hub thinks itself well.
func (c *Client) Health(ctx context.Context) error { return c.probe(ctx, "/health") }

func (c *Client) probe(ctx context.Context, path string) error {
	root, err := url.Parse(c.base)
	if err != nil {
		return err
	}
	root.Path = path
	_, err = c.send(ctx, callTimeout, http.MethodGet, root.String(), nil)
	return err
}

func (c *Client) call(ctx context.Context, method, path string, body any) ([]byte, error) {
	return c.send(ctx, callTimeout, method, c.base+path, body)
}

func messageRoutes(openClaw bool) string {
	if openClaw {
		return "/openclaw/messages/"
	}
	return "/runtime/messages/"
}

// messages calls a message route under whichever prefix the hub serves.
func (c *Client) messages(ctx context.Context, timeout time.Duration, method, route string, body any) ([]byte, error) {
	known := c.openClaw.Load()
	answer, err := c.send(ctx, timeout, method, c.base+messageRoutes(known)+route, body)
	if statusOf(err) != http.StatusNotFound {
		return answer, err
	}
	answer, other := c.send(ctx, timeout, method, c.base+messageRoutes(!known)+route, body)
	if other == nil {
		c.openClaw.Store(!known)
	} else if statusOf(other) == http.StatusNotFound {
		return nil, err
	}
	return answer, other
}

func (c *Client) header() http.Header {
	header := http.Header{"Accept": {"application/json"}, "User-Agent": {"moltenhub"}}
	if c.token != "" {
		header.Set("Authorization", "Bearer "+c.token)
	}
	return header
}

func (c *Client) send(ctx context.Context, timeout time.Duration, method, address string, body any) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	header := c.header()
	var encoded bytes.Buffer
	if body != nil {
		header.Set("Content-Type", "application/json")
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, address, &encoded)
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	route := method + " " + request.URL.Path
	answer, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswer))
	if err != nil {
		return nil, fmt.Errorf("read the answer to %s: %w", route, err)
	}
	if response.StatusCode/100 != 2 {
		var problem struct{ Error string }
		_ = json.Unmarshal(answer, &problem) // a proxy's page gives no reason
		return nil, &Refusal{Route: route, Status: response.StatusCode, Reason: problem.Error}
	}
	return answer, nil
}

// result reads an answer, which some routes wrap in {"result": …}.
func result[T any](answer []byte) (T, error) {
	var wrapped struct{ Result json.RawMessage }
	if json.Unmarshal(answer, &wrapped) == nil && wrapped.Result != nil {
		answer = wrapped.Result
	}
	var value T
	err := json.Unmarshal(answer, &value)
	return value, err
}
