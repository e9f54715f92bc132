package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/wire"
)

const (
	maxModelRequest = 50 << 20
	// maxModelCalls bounds a session's calls in flight, and with them its
	// memory and how far it can overrun its budget.
	maxModelCalls = 8
)

// Usage counts tokens. Input includes CachedInput.
type Usage = wire.Usage

// Meter keeps a task's budget. Its methods may be called concurrently.
type Meter interface {
	// Admit is called before each model call. An error refuses the call.
	Admit(ctx context.Context) error
	// Record is called once for each call that the provider worked on, before
	// the jail sees the reply end. If the provider reported no usage, as when a
	// stream is cut, u is an estimate.
	Record(ctx context.Context, model string, u Usage)
}

func (s *Session) serveModel(w http.ResponseWriter, r *http.Request, route *modelRoute) {
	endpoint := strings.TrimPrefix(r.URL.Path, route.path)
	kind, known := route.Route(endpoint)
	if !s.serves(route) || r.Method != http.MethodPost || !known {
		// Not a model call, so not a failed one: clients probe for optional routes.
		route.writeFailure(w, refusal(http.StatusNotFound, CodeRefused, errors.New("this jail has no such model route")))
		return
	}
	if kind.Answer != "" {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, kind.Answer)
		return
	}
	select {
	case s.modelCalls <- struct{}{}:
	case <-r.Context().Done():
		return
	}
	release := func() { <-s.modelCalls }

	c := &call{session: s, route: s.gateway.keyed(route), kind: kind, endpoint: endpoint, header: r.Header.Clone(), jail: r.Context()}
	if failure := c.admit(w, r); failure != nil {
		release()
		s.setLastFailure(failure)
		route.writeFailure(w, failure)
		return
	}
	// The call outlives this handler if the jail hangs up.
	heads := make(chan head, 1)
	body, sink := io.Pipe()
	defer body.Close()
	if !s.spawn(func() { defer release(); c.run(heads, sink) }) {
		release()
		route.writeFailure(w, refusal(http.StatusServiceUnavailable, CodeRefused, errClosed))
		return
	}
	defer context.AfterFunc(r.Context(), func() { body.Close() })()
	defer context.AfterFunc(s.ctx, func() { body.Close() })() // Close must not wait for a jail that has stopped reading
	select {
	case h := <-heads:
		h.write(w, body)
	case <-r.Context().Done():
	}
}

// admit reads the jail's request and decides whether to make the call.
func (c *call) admit(w http.ResponseWriter, r *http.Request) *Failure {
	tooLarge := refusal(http.StatusRequestEntityTooLarge, CodeRefused, fmt.Errorf("the model request is over %d MiB", maxModelRequest>>20))
	if r.ContentLength > maxModelRequest {
		return tooLarge
	}
	var err error
	if c.body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxModelRequest)); err != nil {
		if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return tooLarge
		}
		return refusal(http.StatusBadRequest, CodeRefused, fmt.Errorf("read the model request: %w", err))
	}
	if c.request, err = c.route.Inspect(c.body); err != nil {
		return refusal(http.StatusBadRequest, CodeRefused, fmt.Errorf("check the model request: %w", err))
	}
	if grant := c.session.grant; c.request.Network != "" && grant.Network.Mode != Public {
		return refusal(http.StatusBadRequest, CodeRefused, fmt.Errorf(
			"%s lets the provider reach the internet, which needs %s: public", c.request.Network, grant.Setting))
	}
	if err := c.session.grant.Meter.Admit(r.Context()); err != nil {
		return refusal(http.StatusPaymentRequired, CodeNotAdmitted, err)
	}
	return c.sign(r.Context(), "")
}

// writeFailure tells the jail of a refusal.
func (m *modelRoute) writeFailure(w http.ResponseWriter, f *Failure) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(f.Status)
	_, _ = w.Write(m.ErrorBody(f.Code, f.Err.Error()))
}

// head is the start of the answer to the jail.
type head struct {
	status int
	header http.Header
}

// write sends the answer, passing on each piece of the body as it comes.
func (h head) write(w http.ResponseWriter, body io.Reader) {
	maps.Copy(w.Header(), h.header)
	w.WriteHeader(h.status)
	flusher := http.NewResponseController(w)
	buffer := make([]byte, 32<<10)
	for flusher.Flush() == nil {
		n, err := body.Read(buffer)
		if _, writeErr := w.Write(buffer[:n]); err != nil || writeErr != nil {
			return
		}
	}
}
