// Package wire describes a model call in terms that suit any provider.
//
// The gateway decides, meters and relays using only these types. A provider's
// package, such as openai, reads its own format into them.
package wire

import (
	"net/http"
	"slices"

	"github.com/tidwall/gjson"
)

// BytesPerToken is the usual density of prose and code. It serves to estimate
// a call whose provider never reported its usage.
const BytesPerToken = 4

// Protocol is one provider's HTTP API.
type Protocol interface {
	// Route says how to treat a POST to path, relative to the base URL, if it may pass.
	Route(path string) (Route, bool)
	// Inspect reads a request's body. An error refuses the call.
	Inspect(body []byte) (Request, error)
	// RequestHeader returns the part of the jail's header that the provider may see, with the key added.
	RequestHeader(jail http.Header, c Credential) http.Header
	// ResponseHeader returns the part of the provider's header that the jail may see.
	ResponseHeader(provider http.Header) http.Header
	// ReadEvent adds one event of a stream to reply.
	ReadEvent(data []byte, reply *Reply)
	// ReadBody reads a reply that was not streamed, or an error.
	ReadBody(body []byte) Reply
	// ErrorBody words an error of the gateway's as the provider would.
	ErrorBody(code, message string) []byte
}

// Route is a route that a jail may use. The zero value is inference.
type Route struct {
	Free   bool   // the provider charges nothing for it
	Lines  bool   // the reply has an event on each line, and not server-sent events
	Answer string // if set, the gateway answers with this JSON and the provider is not asked
}

// Credential signs a call.
type Credential struct {
	Key      string
	Variable string // where the operator put the key; empty for a subscription
	Account  string // a subscription's
}

// The codes of failures that every provider has, and words differently.
const (
	CodeNoQuota = "insufficient_quota"
	CodeTooLong = "context_length_exceeded"
)

// Pick returns a copy of the named headers.
func Pick(from http.Header, names ...string) http.Header {
	picked := http.Header{}
	for _, name := range names {
		if values, ok := from[name]; ok {
			picked[name] = slices.Clone(values)
		}
	}
	return picked
}

// Uncounted returns how many bytes of an inline file an estimate leaves out: an
// image costs about 1500 tokens, whatever its size.
func Uncounted(file string) int { return max(0, len(file)-1500*BytesPerToken) }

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
	Ended bool // the provider has said its last word
	// Complete is set once the answer is whole, though more may be said about it.
	Complete bool
	Usage    *Usage // nil until the provider reports it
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

// SplitUsage reads counts whose input comes in three parts: fresh, written to
// the cache and read from it. It is nil if there are none.
func SplitUsage(counts gjson.Result) *Usage {
	if !counts.IsObject() {
		return nil
	}
	count := func(name string) int64 { return max(0, counts.Get(name).Int()) }
	cached := count("cache_read_input_tokens")
	return &Usage{Input: count("input_tokens") + count("cache_creation_input_tokens") + cached, CachedInput: cached, Output: count("output_tokens")}
}

// Add returns the sum of u and other.
func (u Usage) Add(other Usage) Usage {
	return Usage{u.Input + other.Input, u.CachedInput + other.CachedInput, u.Output + other.Output}
}

// Total is the number of tokens read and written.
func (u Usage) Total() int64 { return u.Input + u.Output }
