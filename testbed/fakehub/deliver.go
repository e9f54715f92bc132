package fakehub

import (
	"context"
	"crypto/rand"
	"net/http"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// lease waits for a message that nobody holds. It returns nil if ctx ends first.
func (s *Server) lease(ctx context.Context) object {
	for {
		s.mu.Lock()
		changed := s.changed
		if i := slices.IndexFunc(s.queue, func(l *letter) bool { return l.delivery == "" }); i >= 0 {
			defer s.mu.Unlock()
			s.queue[i].delivery = rand.Text()
			return s.project(s.queue[i])
		}
		s.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		case <-s.closed:
			return nil
		}
	}
}

func (s *Server) project(l *letter) object {
	record := object{"message_id": l.id, "from_agent_uuid": l.from, "from_agent_uri": agentURIs + l.from, "payload": string(l.body)}
	key := "envelope"
	if s.opts.OpenSource {
		key = "openclaw_message"
	}
	return object{"delivery": object{"delivery_id": l.delivery}, "message": record, key: l.body}
}

func (s *Server) pull(w http.ResponseWriter, r *http.Request) {
	wait, err := strconv.Atoi(r.URL.Query().Get("timeout_ms"))
	if err != nil || wait < 0 || wait > 30_000 {
		refuse(w, http.StatusBadRequest, "invalid_timeout")
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), time.Duration(wait)*time.Millisecond)
	defer cancel()
	if delivery := s.lease(ctx); delivery != nil {
		answer(w, http.StatusOK, delivery)
	} else {
		w.WriteHeader(http.StatusNoContent)
	}
}

func (s *Server) socket(w http.ResponseWriter, r *http.Request) {
	if s.opts.NoWebSocket {
		refuse(w, http.StatusBadRequest, "no_upgrade")
		return
	}
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // The client may have gone.
	s.change(func() { s.sockets++ })
	defer s.change(func() { s.sockets-- })
	ctx := conn.CloseRead(r.Context())
	for frame := (object{"type": "session_ready", "session_key": r.URL.Query().Get("session_key")}); wsjson.Write(ctx, conn, frame) == nil; {
		delivery := s.lease(ctx)
		if delivery == nil {
			return
		}
		frame = object{"type": "delivery", "result": delivery}
	}
}

func (s *Server) settle(w http.ResponseWriter, r *http.Request) {
	var body struct {
		ID string `json:"delivery_id"`
	}
	if !s.decode(w, r, &body) {
		return
	}
	s.change(func() {
		i := slices.IndexFunc(s.queue, func(l *letter) bool { return l.delivery == body.ID })
		switch {
		case body.ID == "" || i < 0:
			refuse(w, http.StatusNotFound, "unknown_delivery")
			return
		case path.Base(r.URL.Path) == "ack":
			s.queue = slices.Delete(s.queue, i, i+1)
		default:
			s.queue[i].delivery = ""
		}
		answer(w, http.StatusOK, object{})
	})
}
