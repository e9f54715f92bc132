// Package augment reads the API behind Auggie for the gateway.
//
// The API is not documented. This is what Auggie itself sends and accepts. The
// routes that upload a workspace for indexing do not pass, and neither do those
// that would lend a jail the account's integrations.
package augment

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/strict"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/wire"
)

// SessionVariable holds a Session as JSON.
const SessionVariable = "AUGMENT_SESSION_AUTH"

// Session is a login, as `auggie token print` gives it.
type Session struct {
	Token  string   `json:"accessToken"`
	URL    string   `json:"tenantURL"`
	Scopes []string `json:"scopes"`
}

// ParseSession reads a session. Its error does not quote the text.
func ParseSession(text string) (Session, error) {
	var s Session
	if json.Unmarshal([]byte(text), &s) != nil || s.Token == "" || s.URL == "" {
		return Session{}, errors.New(SessionVariable + " must be the JSON that `auggie token print` gives, with accessToken and tenantURL")
	}
	return s, nil
}

// Protocol implements [wire.Protocol].
type Protocol struct{}

// Route admits answering and the list of models. Auggie waits and asks again if
// its questions about the account's integrations fail, so it is told of none.
func (Protocol) Route(path string) (wire.Route, bool) {
	switch path {
	case "/chat-stream":
		return wire.Route{Lines: true}, true
	case "/get-models":
		return wire.Route{Free: true}, true
	case "/agents/list-remote-tools":
		return wire.Route{Answer: `{"tools":[]}`}, true
	case "/settings/get-mcp-tenant-configs", "/settings/get-mcp-user-configs":
		return wire.Route{Answer: `{"configs":[]}`}, true
	}
	return wire.Route{}, false
}

// Inspect finds what a request asks of the provider besides inference.
func (Protocol) Inspect(body []byte) (wire.Request, error) {
	top, err := strict.Parse(body)
	if err != nil {
		return wire.Request{}, err
	}
	blobs, err := strict.Fields(top["blobs"])
	if err != nil {
		return wire.Request{}, err
	}
	if blobs.Has("checkpoint_id") {
		return wire.Request{}, strict.Stored("checkpoint_id")
	}
	request := wire.Request{Model: cmp.Or(top.Model(), "auggie"), Tokens: int64(len(body) / wire.BytesPerToken)}
	for _, name := range []string{"external_source_ids", "third_party_override"} {
		if top.Has(name) {
			request.Network = name
		}
	}
	return request, nil
}

// RequestHeader keeps what names the client and the request.
func (Protocol) RequestHeader(jail http.Header, c wire.Credential) http.Header {
	header := wire.Pick(jail, "Accept", "User-Agent", "X-Request-Id", "X-Request-Session-Id")
	header.Set("Content-Type", "application/json")
	header.Set("Authorization", "Bearer "+c.Key)
	return header
}

// ResponseHeader leaves out cookies and redirects.
func (Protocol) ResponseHeader(provider http.Header) http.Header {
	return wire.Pick(provider, "Content-Type", "Retry-After")
}

// ReadEvent notes the output and usage in one line. Usage may follow the reason
// for stopping, so no line is the last word.
func (Protocol) ReadEvent(data []byte, reply *wire.Reply) {
	line := gjson.ParseBytes(data)
	reply.Written += int64(len(line.Get("text").Str))
	reply.Complete = reply.Complete || line.Get("stop_reason").Int() != 0
	for _, node := range line.Get("nodes").Array() {
		reply.Written += int64(len(node.Get("tool_use.input_json").Str))
		if counts := node.Get("token_usage"); counts.IsObject() {
			reply.Usage = wire.SplitUsage(counts)
		}
	}
}

// ReadBody reads the list of models, or an error.
func (Protocol) ReadBody(body []byte) wire.Reply {
	return wire.Reply{Ended: json.Valid(body), Message: gjson.GetBytes(body, "error").String()}
}

// ErrorBody returns an error object.
func (Protocol) ErrorBody(_, message string) []byte {
	body, _ := json.Marshal(map[string]string{"error": message}) // strings always encode
	return body
}
