package ui

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/a-h/templ"
)

const (
	// heartbeat keeps proxies from closing a quiet stream.
	heartbeat = 20 * time.Second
	// writeTimeout frees the server from a client that has stopped reading.
	writeTimeout = 30 * time.Second
)

// Stream sends a page its changes, as server-sent events that hold HTML.
// assets/app.js is the other end.
type Stream struct {
	w        http.ResponseWriter
	patched  string
	lastSent time.Time
}

// NewStream returns a stream. The response begins with its first event.
func NewStream(w http.ResponseWriter) *Stream { return &Stream{w: w} }

// Begun reports whether it is too late for any other answer.
func (s *Stream) Begun() bool { return !s.lastSent.IsZero() }

// Patch makes each top-level element of part replace the page's element with
// the same id. If part is as it was last time, nothing needs to be sent.
func (s *Stream) Patch(ctx context.Context, part templ.Component) error {
	html, err := templ.ToGoHTML(ctx, part)
	switch {
	case err != nil:
		return err
	case string(html) != s.patched:
		s.patched = string(html)
		return s.send("event: patch", s.patched)
	case time.Since(s.lastSent) > heartbeat:
		return s.send("event: heartbeat", "")
	}
	return nil
}

// Append adds entries to the page's log. A page that reconnects sends the last
// position that it got as the query parameter "after".
func (s *Stream) Append(ctx context.Context, position int64, entries templ.Component) error {
	html, err := templ.ToGoHTML(ctx, entries)
	if err != nil {
		return err
	}
	return s.send(fmt.Sprintf("event: append\nid: %d", position), string(html))
}

// End tells the page that nothing more will change.
func (s *Stream) End() error { return s.send("event: end", "") }

// Any of the three line endings would end a field, and let text start another.
var dataLines = strings.NewReplacer("\r\n", "\ndata: ", "\r", "\ndata: ", "\n", "\ndata: ")

func (s *Stream) send(fields, data string) error {
	if !s.Begun() {
		s.w.Header().Set("Content-Type", "text/event-stream")
		s.w.Header().Set("X-Accel-Buffering", "no") // for nginx
	}
	s.lastSent = time.Now()
	var event bytes.Buffer
	fmt.Fprintf(&event, "%s\ndata: %s\n\n", fields, dataLines.Replace(data))
	control := http.NewResponseController(s.w)
	if err := control.SetWriteDeadline(s.lastSent.Add(writeTimeout)); err != nil {
		return err
	}
	if _, err := event.WriteTo(s.w); err != nil {
		return err
	}
	if err := control.Flush(); err != nil {
		return err
	}
	return control.SetWriteDeadline(time.Time{})
}
