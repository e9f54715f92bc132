// Package openai reads OpenAI's Responses API for the gateway: which routes
// and headers may pass, what a request asks of the provider, and what a reply cost.
package openai

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/wire"
)

// BaseURL is where OpenAI serves the API.
const BaseURL = "https://api.openai.com/v1"

// KeyVariable holds the key.
const KeyVariable = "OPENAI_API_KEY"

// Protocol implements [wire.Protocol].
type Protocol struct{}

// Route admits answering and compacting a conversation. The other routes
// manage the operator's account.
func (Protocol) Route(path string) (wire.Route, bool) {
	return wire.Route{}, path == "/responses" || path == "/responses/compact"
}

// RequestHeader keeps what Codex sends for cache routing and features. It
// leaves out the headers that choose an organisation or project to bill.
func (Protocol) RequestHeader(jail http.Header, c wire.Credential) http.Header {
	header := wire.Pick(jail, "Accept", "User-Agent", "Originator", "Version", "Openai-Beta",
		"Session-Id", "Session_id", "Thread-Id", "X-Client-Request-Id",
		"X-Codex-Beta-Features", "X-Codex-Turn-State", "X-Codex-Window-Id", "X-Openai-Subagent",
		"X-Openai-Internal-Codex-Responses-Lite")
	header.Set("Content-Type", "application/json")
	header.Set("Authorization", "Bearer "+c.Key)
	if c.Account != "" {
		header.Set("Chatgpt-Account-Id", c.Account)
	}
	return header
}

// ResponseHeader leaves out cookies, redirects and the account's name.
func (Protocol) ResponseHeader(provider http.Header) http.Header {
	return wire.Pick(provider, "Content-Type", "Retry-After", "Retry-After-Ms", "X-Request-Id",
		"Openai-Model", "X-Reasoning-Included", "X-Codex-Turn-State")
}

// ReadEvent notes the output, usage and failure that an event carries.
func (Protocol) ReadEvent(data []byte, reply *wire.Reply) {
	event := gjson.ParseBytes(data)
	switch kind := event.Get("type").Str; kind {
	case "response.completed":
		reply.Ended, reply.Usage = true, usage(event.Get("response.usage"))
	case "response.failed", "response.incomplete":
		response := event.Get("response")
		reply.Ended, reply.Usage = true, usage(response.Get("usage"))
		reply.Code = cmp.Or(response.Get("error.code").Str, response.Get("incomplete_details.reason").Str, kind)
		reply.Message = response.Get("error.message").Str
	case "error":
		// Not the last word: response.failed may follow, with the usage.
		reply.Code = cmp.Or(event.Get("code").Str, event.Get("error.code").Str, kind)
		reply.Message = cmp.Or(event.Get("message").Str, event.Get("error.message").Str)
	default:
		reply.Written += int64(len(event.Get("delta").Str))
	}
}

// ReadBody reads a response object or an error object.
func (Protocol) ReadBody(body []byte) wire.Reply {
	if !json.Valid(body) {
		return wire.Reply{Written: int64(len(body))}
	}
	response := gjson.ParseBytes(body)
	return wire.Reply{
		Ended:   true,
		Usage:   usage(response.Get("usage")),
		Code:    cmp.Or(response.Get("error.code").Str, response.Get("error.type").Str),
		Message: response.Get("error.message").Str,
		Written: int64(len(response.Get("output").Raw)),
	}
}

func usage(counts gjson.Result) *wire.Usage {
	if !counts.IsObject() {
		return nil
	}
	return &wire.Usage{
		Input:       max(0, counts.Get("input_tokens").Int()),
		CachedInput: max(0, counts.Get("input_tokens_details.cached_tokens").Int()),
		Output:      max(0, counts.Get("output_tokens").Int()),
	}
}

// ErrorBody returns an error object.
func (Protocol) ErrorBody(code, message string) []byte {
	body, _ := json.Marshal(map[string]map[string]string{ // strings always encode
		"error": {"type": "invalid_request_error", "code": code, "message": message},
	})
	return body
}
