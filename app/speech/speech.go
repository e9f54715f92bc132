// Package speech turns a recording into text, by way of a server that speaks
// the Wyoming protocol, such as faster-whisper.
//
// What people say is theirs: nothing here logs, and the text of an error never
// holds anything that the server sent.
package speech

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/settings/yamlfile"
)

// A recording is mono PCM, in signed little-endian samples.
const (
	Rate       = 16000 // samples a second
	Width      = 2     // bytes a sample
	MaxSeconds = 120
	MaxSize    = MaxSeconds * Rate * Width
)

const probeTimeout = 750 * time.Millisecond

// Server is where a speech server listens, and how to use it.
type Server struct {
	Host string `yaml:"host"` // empty: there is none
	Port int    `yaml:"port"`
	// Language is what people speak unless they say otherwise, or "auto".
	Language string        `yaml:"language"`
	Timeout  time.Duration `yaml:"timeout"`
	Disabled bool          `yaml:"disabled"`
}

// Default returns the settings before a host is named.
func Default() Server { return Server{Port: 10300, Language: "en", Timeout: 2 * time.Minute} }

// Normalize implements yamlfile.Normalizer.
func (s *Server) Normalize() (err error) {
	s.Language, err = ParseLanguage(s.Language)
	switch {
	case err != nil:
		return yamlfile.Invalid("language", "%v", err)
	case s.Port < 1 || s.Port > 65535:
		return yamlfile.Invalid("port", "must be from 1 to 65535")
	case s.Timeout <= 0:
		return yamlfile.Invalid("timeout", "must be more than zero")
	}
	return nil
}

var languageTag = regexp.MustCompile(`^(auto|[a-z]{2,3})(?:[-_][a-z0-9]{1,8}){0,3}$`)

// ParseLanguage returns the language of a tag such as en-GB. Whisper knows no regions.
func ParseLanguage(tag string) (string, error) {
	match := languageTag.FindStringSubmatch(strings.ToLower(strings.TrimSpace(tag)))
	if match == nil {
		return "", errors.New("must be auto or a code such as en")
	}
	return match[1], nil
}

// Enabled reports whether there is a server to try.
func (s Server) Enabled() bool { return s.Host != "" && !s.Disabled }

// Reachable reports whether the server is enabled and takes a connection.
func (s Server) Reachable(ctx context.Context) bool {
	if !s.Enabled() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	conn, err := s.dial(ctx)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func (s Server) dial(ctx context.Context) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(s.Host, strconv.Itoa(s.Port)))
}

// Transcribe returns what is said in a recording.
func (s Server) Transcribe(ctx context.Context, recording []byte, language string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	conn, err := s.dial(ctx)
	if err != nil {
		return "", fmt.Errorf("reach the speech server: %w", err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	// A server that refuses may hang up before it has heard it all, and its
	// reason is worth more than the failed write.
	unsent := sendRecording(conn, recording, language)
	text, err := readTranscript(conn)
	switch {
	case err == nil:
		return strings.TrimSpace(text), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("wait for the transcript: %w", ctx.Err())
	}
	return "", errors.Join(err, unsent)
}
