package gateway

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/scrub"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/wire"
)

const (
	maxCallTime   = time.Hour
	maxModelReply = 256 << 20 // a whole stream
	maxModelEvent = 50 << 20  // one event, or a reply that is not streamed
	maxModelError = 64 << 10
)

// call is one exchange with a provider. Usage comes last in a reply, so the
// call goes on to the end even if the jail hangs up; only closing the session
// cuts it short.
type call struct {
	session  *Session
	route    *modelRoute
	endpoint string
	jail     context.Context // ends when the jail hangs up
	header   http.Header
	body     []byte
	request  wire.Request
	settled  bool
}

// run sends exactly one head, and then the body to sink. Writes to sink fail
// once the jail has gone, which is no reason to stop.
func (c *call) run(heads chan<- head, sink io.WriteCloser) {
	defer sink.Close()
	ctx, cancel := context.WithTimeout(c.session.ctx, maxCallTime)
	defer cancel()
	answer := func(h head, body []byte) {
		heads <- h
		_, _ = sink.Write(body)
	}
	ownHeader := http.Header{"Content-Type": {"application/json"}}

	response, err := c.send(ctx)
	if err != nil {
		if ctx.Err() != nil { // the provider may have been at work
			c.record(wire.Reply{})
		}
		c.report(refusal(http.StatusBadGateway, CodeUnreachable, fmt.Errorf("reach the model provider: %w", err)))
		answer(head{http.StatusBadGateway, ownHeader}, c.route.ErrorBody(CodeUnreachable, "the model provider did not answer"))
		return
	}
	defer response.Body.Close()

	key := scrub.Of(c.route.APIKey).Distinctive()
	h := head{response.StatusCode, c.route.ResponseHeader(response.Header)}
	key.Header(h.header)
	body := key.Reader(io.LimitReader(response.Body, maxModelReply))

	switch {
	case h.status != http.StatusOK:
		answer(h, c.readError(h, body))
	case strings.HasPrefix(strings.ToLower(h.header.Get("Content-Type")), "text/event-stream"):
		heads <- h
		c.relayEvents(body, sink)
	default:
		data, err := io.ReadAll(io.LimitReader(body, maxModelEvent))
		c.settle(c.route.ReadBody(data), err)
		answer(h, data)
	}
}

func (c *call) send(ctx context.Context) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.route.BaseURL+c.endpoint, bytes.NewReader(c.body))
	if err != nil {
		return nil, err
	}
	request.Header = c.header
	// A transport follows no redirect, so the key goes nowhere else.
	return c.session.gateway.upstream.Unguarded().RoundTrip(request)
}

// readError reports a call that the provider refused, and returns the body for the jail.
func (c *call) readError(h head, body io.Reader) []byte {
	data, _ := io.ReadAll(io.LimitReader(body, maxModelError)) // the status is the news
	reply := c.route.ReadBody(data)
	if h.status == http.StatusUnauthorized {
		// Providers quote the ends of a key that they do not know.
		reply.Message = "the key in " + c.route.keyVariable + " was not accepted"
		data = c.route.ErrorBody(reply.Code, reply.Message)
	}
	c.report(c.providerFailure(h.status, reply, retryAfter(h.header)))
	return data
}

// relayEvents passes on a stream of server-sent events, line by line.
func (c *call) relayEvents(body io.Reader, sink io.Writer) {
	var (
		reply wire.Reply
		data  []byte
	)
	dispatch := func() {
		c.route.ReadEvent(data, &reply)
		if data = data[:0]; reply.Ended {
			c.settle(reply, nil)
		}
	}
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxModelEvent)
	out := bufio.NewWriter(sink)
	for lines.Scan() && len(data) <= maxModelEvent {
		line := lines.Bytes()
		_, _ = out.Write(line)
		_ = out.WriteByte('\n')
		if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(append(data, value...), '\n')
		} else if len(line) == 0 {
			dispatch()
			_ = out.Flush()
		}
	}
	c.settle(reply, lines.Err())
}

// settle meters the call and reports how it ended. Only its first use counts.
func (c *call) settle(reply wire.Reply, readErr error) {
	if c.settled {
		return
	}
	c.settled = true
	if refusedAtOnce := reply.Code != "" && reply.Usage == nil && reply.Written == 0; !refusedAtOnce {
		c.record(reply)
	}
	switch {
	case reply.Code != "":
		c.report(c.providerFailure(http.StatusOK, reply, 0))
	case !reply.Ended:
		err := fmt.Errorf("read the model's reply: %w", cmp.Or(readErr, io.ErrUnexpectedEOF))
		c.report(refusal(http.StatusBadGateway, CodeCutStream, err))
	default:
		c.report(nil)
	}
}

func (c *call) record(reply wire.Reply) {
	estimate := &Usage{Input: c.request.Tokens, Output: reply.Written / wire.BytesPerToken}
	c.session.grant.Meter.Record(context.WithoutCancel(c.jail), c.request.Model, *cmp.Or(reply.Usage, estimate))
}

// report sets the session's last failure, unless the jail has given up on this call.
func (c *call) report(failure *Failure) {
	if c.jail.Err() == nil {
		c.session.setLastFailure(failure)
	}
}

func (c *call) providerFailure(status int, reply wire.Reply, wait time.Duration) *Failure {
	// Decoding may have undone escapes that disguised the key.
	message := scrub.Of(c.route.APIKey).Distinctive().String(reply.Message)
	return &Failure{Status: status, Code: reply.Code, Message: fmt.Sprintf("%.500s", message), RetryAfter: wait}
}
