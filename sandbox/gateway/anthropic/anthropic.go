// Package anthropic reads Anthropic's Messages API for the gateway: which routes
// and headers may pass, what a request asks of the provider, and what a reply cost.
package anthropic

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/wire"
)

// BaseURL is where Anthropic serves the API.
const BaseURL = "https://api.anthropic.com"

// The variables that Claude takes a credential from.
const (
	KeyVariable       = "ANTHROPIC_API_KEY"
	BearerVariable    = "ANTHROPIC_AUTH_TOKEN"
	LongLivedVariable = "CLAUDE_CODE_OAUTH_TOKEN" // what `claude setup-token` prints
)

// Variable returns the variable in which Claude would want a credential. A
// long-lived token is known by its prefix, wherever the operator put it.
func Variable(c wire.Credential) string {
	if strings.HasPrefix(c.Key, "sk-ant-oat") {
		return LongLivedVariable
	}
	return c.Variable
}

// Protocol implements [wire.Protocol].
type Protocol struct{}

// Route admits answering and counting. The other routes manage the operator's account.
func (Protocol) Route(path string) (wire.Route, bool) {
	return wire.Route{Free: path == "/v1/messages/count_tokens"}, path == "/v1/messages" || path == "/v1/messages/count_tokens"
}

// RequestHeader keeps what Claude sends to choose the API's version and features.
func (Protocol) RequestHeader(jail http.Header, c wire.Credential) http.Header {
	header := wire.Pick(jail, "Accept", "User-Agent", "Anthropic-Version", "Anthropic-Beta", "X-App", "X-Claude-Code-Session-Id")
	header.Set("Content-Type", "application/json")
	if Variable(c) == KeyVariable {
		header.Set("X-Api-Key", c.Key)
	} else {
		header.Set("Authorization", "Bearer "+c.Key)
	}
	return header
}

// ResponseHeader leaves out cookies, redirects and the organisation's ID.
func (Protocol) ResponseHeader(provider http.Header) http.Header {
	return wire.Pick(provider, "Content-Type", "Retry-After", "Request-Id", "X-Should-Retry")
}

// ReadEvent notes the output, usage and failure that an event carries.
func (Protocol) ReadEvent(data []byte, reply *wire.Reply) {
	switch event := gjson.ParseBytes(data); event.Get("type").Str {
	case "message_start":
		reply.Usage = wire.SplitUsage(event.Get("message.usage"))
	case "content_block_delta":
		for _, field := range []string{"delta.text", "delta.partial_json", "delta.thinking"} {
			reply.Written += int64(len(event.Get(field).Str))
		}
		if reply.Usage != nil { // an estimate, in case the stream is cut
			reply.Usage.Output = reply.Written / wire.BytesPerToken
		}
	case "message_delta":
		// The counts are totals so far, and those of the input may be left out.
		if last := wire.SplitUsage(event.Get("usage")); last != nil {
			first := cmp.Or(reply.Usage, last)
			reply.Usage = &wire.Usage{Input: max(first.Input, last.Input), CachedInput: max(first.CachedInput, last.CachedInput), Output: last.Output}
		}
	case "message_stop":
		reply.Ended = true
	case "error":
		reply.Ended = true
		reply.Code, reply.Message = problem(event.Get("error"))
	}
}

// ReadBody reads a message or an error.
func (Protocol) ReadBody(body []byte) wire.Reply {
	if !json.Valid(body) {
		return wire.Reply{Written: int64(len(body))}
	}
	message := gjson.ParseBytes(body)
	reply := wire.Reply{Ended: true, Usage: wire.SplitUsage(message.Get("usage")), Written: int64(len(message.Get("content").Raw))}
	reply.Code, reply.Message = problem(message.Get("error"))
	return reply
}

// problem reads an error. Two that call for different remedies share one type,
// and differ only in their words.
func problem(e gjson.Result) (code, message string) {
	switch code, message = e.Get("type").Str, e.Get("message").Str; {
	case code == "request_too_large", strings.HasPrefix(message, "prompt is too long"):
		return wire.CodeTooLong, message
	case code == "billing_error", strings.Contains(message, "credit balance is too low"):
		return wire.CodeNoQuota, message
	}
	return code, message
}

// ErrorBody returns an error object.
func (Protocol) ErrorBody(code, message string) []byte {
	type detail struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	body, _ := json.Marshal(struct { // strings always encode
		Type  string `json:"type"`
		Error detail `json:"error"`
	}{"error", detail{code, message}})
	return body
}
