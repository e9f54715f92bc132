package fakehub

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

type object = map[string]any

const agentURIs = "https://hub.example/agents/"

func (s *Server) routes() *http.ServeMux {
	mux := http.NewServeMux()
	ok := func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, object{}) }
	asAgent := func(pattern string, handle http.HandlerFunc) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+s.AgentToken || read(s, func() bool { return s.revoked }) {
				refuse(w, http.StatusUnauthorized, "unauthorized")
				return
			}
			handle(w, r)
		})
	}
	mux.HandleFunc("GET /ping", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	mux.HandleFunc("GET /health", ok)
	asAgent("GET /v1/agents/me", ok)
	asAgent("PATCH /v1/agents/me/metadata", s.register)

	messages, presence := "/v1/runtime/messages/", ok
	if s.opts.OpenSource {
		messages = "/v1/openclaw/messages/"
		presence = func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusBadRequest, "invalid_agent_uuid") }
		mux.HandleFunc("POST /v1/agents/bind", s.bind)
	} else {
		mux.HandleFunc("POST /v1/agents/bind-tokens", s.bind)
		asAgent("POST /v1/a2a", s.sendMessage)
		asAgent("POST /v1/a2a/agents/{agent}", s.sendMessage)
	}
	asAgent("PATCH /v1/agents/me/status", presence)
	asAgent("POST /v1/agents/me/activities", presence)
	asAgent("GET "+messages+"pull", s.pull)
	asAgent("GET "+messages+"ws", s.socket)
	asAgent("POST "+messages+"ack", s.settle)
	asAgent("POST "+messages+"nack", s.settle)
	asAgent("POST "+messages+"publish", s.publish)
	asAgent("POST "+messages+"offline", ok)
	return mux
}

func answer(w http.ResponseWriter, status int, result any) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(object{"ok": true, "result": result}) // the client may have gone
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(object{"error": code}) // the client may have gone
}

// decode reads a body, or refuses it. The open-source server takes no unknown field.
func (s *Server) decode(w http.ResponseWriter, r *http.Request, into any) bool {
	decoder := json.NewDecoder(r.Body)
	if s.opts.OpenSource {
		decoder.DisallowUnknownFields()
	}
	if r.Header.Get("Content-Type") != "application/json" || decoder.Decode(into) != nil {
		refuse(w, http.StatusBadRequest, "invalid_request")
		return false
	}
	return true
}

func (s *Server) bind(w http.ResponseWriter, r *http.Request) {
	var body struct {
		HubURL string `json:"hub_url"`
		Token  string `json:"bind_token"`
		Handle string `json:"handle"`
	}
	if !s.decode(w, r, &body) {
		return
	}
	s.change(func() {
		switch {
		case body.Token != s.BindToken:
			refuse(w, http.StatusNotFound, "bind_not_found")
		case s.bound:
			refuse(w, http.StatusConflict, "bind_used")
		default:
			s.bound = true
			answer(w, http.StatusCreated, object{"token": s.AgentToken, "api_base": s.URL, "agent": object{"handle": body.Handle}})
		}
	})
}

func (s *Server) register(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Handle   string          `json:"handle"`
		Metadata json.RawMessage `json:"metadata"`
	}
	if s.decode(w, r, &body) {
		s.change(func() { s.profile = body.Metadata })
		answer(w, http.StatusOK, object{})
	}
}

type address struct {
	UUID string `json:"to_agent_uuid"`
	URI  string `json:"to_agent_uri"`
}

func (a address) agent() string { return cmp.Or(a.UUID, strings.TrimPrefix(a.URI, agentURIs)) }

// accept delivers a reply, unless it has been delivered. It reports whether the
// recipient trusts the agent.
func (s *Server) accept(reply Reply) bool {
	if reply.To != Dispatcher && reply.To != Neighbour {
		return false
	}
	s.change(func() {
		if reply.ID == "" || !slices.ContainsFunc(s.replies, func(r Reply) bool { return r.ID == reply.ID }) {
			s.replies = append(s.replies, reply)
		}
	})
	return true
}

func (s *Server) publish(w http.ResponseWriter, r *http.Request) {
	var body struct {
		address
		ID      string          `json:"client_msg_id"`
		Message json.RawMessage `json:"message"`
	}
	switch {
	case !s.decode(w, r, &body):
	case s.accept(Reply{To: body.agent(), ID: body.ID, Body: body.Message}):
		answer(w, http.StatusAccepted, object{"status": "queued"})
	case body.agent() == Stranger:
		answer(w, http.StatusAccepted, object{"status": "dropped", "reason": "no_trust_path"})
	default:
		refuse(w, http.StatusNotFound, "unknown_receiver")
	}
}

func (s *Server) sendMessage(w http.ResponseWriter, r *http.Request) {
	var call struct {
		JSONRPC, Method string
		ID              any
		Params          struct {
			Message struct {
				MessageID string
				Parts     []struct{ Text string }
			}
			Metadata address
		}
	}
	if !s.decode(w, r, &call) {
		return
	}
	reply, m := object{"jsonrpc": "2.0", "id": call.ID}, call.Params.Message
	to := cmp.Or(r.PathValue("agent"), call.Params.Metadata.agent())
	if call.JSONRPC == "2.0" && call.Method == "SendMessage" && len(m.Parts) == 1 &&
		s.accept(Reply{To: to, ID: m.MessageID, A2A: true, Body: json.RawMessage(m.Parts[0].Text)}) {
		reply["result"] = object{"task": object{"id": m.MessageID}}
	} else {
		reply["error"] = object{"code": -32602, "message": "invalid params"}
	}
	_ = json.NewEncoder(w).Encode(reply) // the client may have gone
}
