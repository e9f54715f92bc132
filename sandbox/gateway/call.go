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
	kind     wire.Route
	endpoint string
	account  account
	jail     context.Context // ends when the jail hangs up
	header   http.Header     // the jail's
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

	response, failure := c.send(ctx)
	if failure != nil {
		if ctx.Err() != nil && failure.Code == CodeUnreachable { // the provider may have been at work
			c.record(wire.Reply{})
		}
		c.report(failure)
		answer(head{failure.Status, ownHeader}, c.route.ErrorBody(failure.Code, "the model provider did not answer"))
		return
	}
	defer response.Body.Close()

	key := scrub.Of(c.account.Key).Distinctive()
	h := head{response.StatusCode, c.route.ResponseHeader(response.Header)}
	key.Header(h.header)
	body := key.Reader(io.LimitReader(response.Body, maxModelReply))

	// The subscription's back end streams without naming a type.
	switch content := strings.ToLower(h.header.Get("Content-Type")); {
	case h.status != http.StatusOK:
		answer(h, c.readError(h, body))
	case c.kind.Lines, strings.HasPrefix(content, "text/event-stream"), content == "" && c.account.subscribed:
		heads <- h
		c.relayEvents(body, sink)
	default:
		data, err := io.ReadAll(io.LimitReader(body, maxModelEvent))
		c.settle(c.route.ReadBody(data), err)
		answer(h, data)
	}
}

// readError reports a call that the provider refused, and returns the body for the jail.
func (c *call) readError(h head, body io.Reader) []byte {
	data, _ := io.ReadAll(io.LimitReader(body, maxModelError)) // the status is the news
	reply := c.route.ReadBody(data)
	if h.status == http.StatusUnauthorized {
		// Providers quote the ends of a key that they do not know.
		reply.Message = "the key in " + c.account.Variable + " was not accepted"
		data = c.route.ErrorBody(reply.Code, reply.Message)
	}
	c.report(c.providerFailure(h.status, reply, retryAfter(h.header)))
	return data
}

// relayEvents passes on a stream of events, line by line.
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
		if c.kind.Lines {
			data = append(data, line...)
		} else if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(append(data, value...), '\n')
		}
		if c.kind.Lines || len(line) == 0 {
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
	case !reply.Ended && !reply.Complete:
		err := fmt.Errorf("read the model's reply: %w", cmp.Or(readErr, io.ErrUnexpectedEOF))
		c.report(refusal(http.StatusBadGateway, CodeCutStream, err))
	case !c.kind.Free: // a free call that succeeds does not undo a failed answer
		c.report(nil)
	}
}

func (c *call) record(reply wire.Reply) {
	if c.kind.Free {
		return
	}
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
	message := scrub.Of(c.account.Key).Distinctive().String(reply.Message)
	return &Failure{Status: status, Code: reply.Code, Message: fmt.Sprintf("%.500s", message), RetryAfter: wait, KeyVariable: c.account.Variable}
}
