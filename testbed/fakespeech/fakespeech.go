// Package fakespeech is a Wyoming speech server that answers as it is told to.
//
// It shares no code with the product's client. Like faster-whisper, it answers
// only after audio-stop, and it hangs up on what it cannot read.
package fakespeech

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"

	"github.com/sourcegraph/conc"
)

// Recording is what a client sent.
type Recording struct {
	Language string // empty if the server was left to detect it
	Chunks   int
	Audio    []byte
}

// Server listens on the loopback interface.
type Server struct {
	Host string
	Port int

	stop  context.CancelFunc
	calls conc.WaitGroup

	mu    sync.Mutex
	heard []Recording
}

// Event returns an event whose data has a text, as it is sent.
func Event(kind, text string) string {
	data, _ := json.Marshal(map[string]string{"text": text}) // strings cannot fail
	return fmt.Sprintf(`{"type": %q, "version": "1.7.2", "data_length": %d}`+"\n%s", kind, len(data), data)
}

// Start starts a server that sends what answer returns for a recording, and
// hangs up. After an empty answer it waits for the client to do so.
func Start(answer func(Recording) string) (*Server, error) {
	ctx, stop := context.WithCancel(context.Background())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		stop()
		return nil, err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	s := &Server{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, stop: stop}
	s.calls.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(ctx, func() { conn.Close() })
			s.calls.Go(func() { s.serve(conn, answer) })
		}
	})
	return s, nil
}

// Close stops the server. It may be called again.
func (s *Server) Close() {
	s.stop()
	s.calls.Wait()
}

// Heard returns the whole recordings that have arrived.
func (s *Server) Heard() []Recording {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.heard)
}

func (s *Server) serve(conn net.Conn, answer func(Recording) string) {
	defer conn.Close()
	recording, ok := listen(bufio.NewReader(conn))
	if !ok {
		return
	}
	s.mu.Lock()
	s.heard = append(s.heard, recording)
	s.mu.Unlock()
	if n, _ := io.WriteString(conn, answer(recording)); n == 0 {
		_, _ = io.Copy(io.Discard, conn) // ends when the client hangs up
	}
}

func listen(r *bufio.Reader) (recording Recording, ok bool) {
	for started := false; ; {
		var (
			header struct {
				Type    string `json:"type"`
				Data    uint16 `json:"data_length"`
				Payload uint32 `json:"payload_length"`
			}
			data struct {
				Language              string
				Rate, Width, Channels int
			}
		)
		line, err := r.ReadBytes('\n')
		if err != nil || json.Unmarshal(line, &header) != nil {
			return recording, false
		}
		body := make([]byte, int(header.Data)+int(header.Payload))
		if _, err := io.ReadFull(r, body); err != nil || header.Data > 0 && json.Unmarshal(body[:header.Data], &data) != nil {
			return recording, false
		}
		pcm := data.Rate == 16000 && data.Width == 2 && data.Channels == 1 && header.Payload%2 == 0
		switch {
		case header.Type == "transcribe" && !started:
			recording.Language = data.Language
		case header.Type == "audio-start" && pcm:
			started = true
		case header.Type == "audio-chunk" && pcm && started:
			recording.Chunks, recording.Audio = recording.Chunks+1, append(recording.Audio, body[header.Data:]...)
		default:
			return recording, header.Type == "audio-stop" && recording.Chunks > 0
		}
	}
}
