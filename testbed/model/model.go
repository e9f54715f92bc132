// Package model is a scripted stand-in for a model provider.
//
// It speaks each provider's API to the real CLI: Codex, Claude or Auggie. A [Script]
// is asked for [Step]s when a turn begins, and each of that turn's requests takes the next
// one. Only the thinking is scripted: the CLI really runs the commands.
//
// Like the provider, it refuses a wrong key and a strict schema that is not strict.
package model

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
)

// Script plans a turn. Parallel conversations call it concurrently.
type Script func(Turn) []Step

// Always is the script that takes the same steps in every turn.
func Always(steps ...Step) Script {
	return func(Turn) []Step { return steps }
}

// Turn is what the model has been sent.
type Turn struct {
	Agent      string // the CLI that sent it: codex, claude or auggie
	Prompt     string // the newest user message
	Guide      string // the standing instructions, if Codex sent it
	Transcript string // all the text, instructions and earlier turns included
	Resumed    bool   // an earlier turn is part of it
	Schema     string // of the answer, if one was asked for
	Model      string
	Images     int // in the newest user message
}

// Request is one call of the model, refused ones included.
type Request struct {
	Turn
	Outputs []string // of this turn's commands so far
	Header  http.Header
	Body    []byte
	Usage   Usage // as reported to the caller
}

// Usage counts tokens. Input includes CachedInput.
type Usage struct{ Input, CachedInput, Output int64 }

// Server is a running model.
type Server struct {
	URL          string // the value for OPENAI_BASE_URL
	Root         string // the value for ANTHROPIC_BASE_URL
	Subscription *Subscription

	key    string
	script Script
	server *httptest.Server

	mu       sync.Mutex
	requests []Request
	strays   []string
	turns    map[string]*playback
	cached   map[string]int64 // by conversation: the input that it last sent
}

// Start serves script on loopback to callers that present key.
func Start(key string, script Script) *Server {
	s := &Server{key: key, script: script, turns: map[string]*playback{}, cached: map[string]int64{}}
	mux := http.NewServeMux()
	s.Subscription = newSubscription(mux)
	for path, d := range map[string]dialect{
		"/v1/responses": responses{}, "/backend-api/codex/responses": subscribed{Subscription: s.Subscription},
		"/v1/messages": anthropic{}, "/augment/chat-stream": augment{},
	} {
		mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) { s.respond(w, r, d) })
	}
	mux.HandleFunc("POST /augment/get-models", s.listModels)
	mux.HandleFunc("/", s.stray)
	s.server = httptest.NewServer(mux)
	s.Root = s.server.URL
	s.URL, s.Subscription.URL = s.Root+"/v1", s.Root+"/backend-api/codex"
	return s
}

// Close stops the server and drops the requests that it holds.
func (s *Server) Close() {
	s.server.Listener.Close()
	s.server.CloseClientConnections()
	s.server.Close()
}

// Requests returns the calls so far, in the order of their arrival.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Strays returns the paths that were asked for and are not a model's, such as an upload's.
func (s *Server) Strays() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.strays)
}

func (s *Server) stray(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.strays = append(s.strays, r.URL.Path)
	http.NotFound(w, r)
}

// dialect is one provider's API.
type dialect interface {
	admits(header http.Header, key string) bool
	read(header http.Header, body []byte) (call, error)
	write(w http.ResponseWriter, id string, c *call, step Step, usage Usage)
	refuse(w http.ResponseWriter, r refusal)
}

func bears(header http.Header, token string) bool {
	return header.Get("Authorization") == "Bearer "+token
}

func (s *Server) respond(w http.ResponseWriter, r *http.Request, d dialect) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	call, malformed := d.read(r.Header, body)
	request := Request{Turn: call.turn(), Outputs: call.outputs(), Header: r.Header, Body: body}
	s.mu.Lock()
	number := len(s.requests)
	s.requests = append(s.requests, request)
	s.mu.Unlock()

	var step Step
	switch schemaErr := call.Text.Format.check(); {
	case !d.admits(r.Header, s.key):
		step = refuse(http.StatusUnauthorized, "invalid_api_key", "Incorrect API key provided.")
	case malformed != nil:
		step = refuse(http.StatusBadRequest, "invalid_json", malformed.Error())
	case call.Model == "":
		step = refuse(http.StatusBadRequest, "missing_required_parameter", "Missing required parameter: 'model'.")
	case schemaErr != nil:
		step = refuse(http.StatusBadRequest, "invalid_json_schema", "Invalid schema for response_format: "+schemaErr.Error())
	default:
		var ok bool
		if step, ok = s.playback(&call).next(r.Context(), request.Outputs); !ok {
			return
		}
	}

	usage := s.settle(number, call.Conversation, step)
	if step.refusal != nil {
		d.refuse(w, *step.refusal)
		return
	}
	d.write(w, fmt.Sprintf("%06d", number), &call, step, usage)
}

// playback returns the rest of the call's turn.
func (s *Server) playback(call *call) *playback {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := call.turnID()
	if s.turns[id] == nil {
		s.turns[id] = &playback{steps: sync.OnceValue(func() []Step { return s.script(call.turn()) })}
	}
	return s.turns[id]
}

// settle counts a request's tokens as a provider would: about four bytes each,
// with the part seen before cached in blocks.
func (s *Server) settle(number int, conversation string, step Step) Usage {
	const bytesPerToken, cacheBlock = 4, 128
	s.mu.Lock()
	defer s.mu.Unlock()
	request := &s.requests[number]
	if step.refusal == nil && !step.cut {
		input := int64(len(request.Body) / bytesPerToken)
		request.Usage = Usage{
			Input:       input,
			CachedInput: min(input, s.cached[conversation]) / cacheBlock * cacheBlock,
			Output:      reasoningTokens + int64(len(step.item.text())/bytesPerToken),
		}
		s.cached[conversation] = input
	}
	return request.Usage
}
