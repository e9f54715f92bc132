// Package wire describes a model call in terms that suit any provider.
//
// The gateway decides, meters and relays using only these types. A provider's
// package, such as openai, reads its own format into them.
package wire

import "net/http"

// BytesPerToken is the usual density of prose and code. It serves to estimate
// a call whose provider never reported its usage.
const BytesPerToken = 4

// Protocol is one provider's HTTP API.
type Protocol interface {
	// Infers reports whether a POST to route, relative to the base URL, is inference.
	Infers(route string) bool
	// Inspect reads a request's body. An error refuses the call.
	Inspect(body []byte) (Request, error)
	// RequestHeader returns the part of the jail's header that the provider may see, with the key added.
	RequestHeader(jail http.Header, key string) http.Header
	// ResponseHeader returns the part of the provider's header that the jail may see.
	ResponseHeader(provider http.Header) http.Header
	// ReadEvent adds the data of one server-sent event to reply.
	ReadEvent(data []byte, reply *Reply)
	// ReadBody reads a reply that was not streamed, or an error.
	ReadBody(body []byte) Reply
	// ErrorBody words an error of the gateway's as the provider would.
	ErrorBody(code, message string) []byte
}

// Request is what the gateway needs to know of a call before making it.
type Request struct {
	Model string
	// Network names something in the request that has the provider reach the
	// internet. It is empty if there is nothing of the kind.
	Network string
	// Tokens estimates the input.
	Tokens int64
}

// Reply is what is known so far of the provider's answer.
type Reply struct {
	Ended bool   // the provider has said its last word
	Usage *Usage // nil until the provider reports it
	// Code and Message are the provider's account of a failure. Code is empty on success.
	Code, Message string
	// Written counts the bytes of output seen.
	Written int64
}

// Usage counts tokens. Input includes CachedInput.
type Usage struct {
	Input       int64 `json:"input"`
	CachedInput int64 `json:"cached_input"`
	Output      int64 `json:"output"`
}

// Add returns the sum of u and other.
func (u Usage) Add(other Usage) Usage {
	return Usage{u.Input + other.Input, u.CachedInput + other.CachedInput, u.Output + other.Output}
}

// Total is the number of tokens read and written.
func (u Usage) Total() int64 { return u.Input + u.Output }
