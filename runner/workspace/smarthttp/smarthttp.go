// Package smarthttp sends the three requests of git's HTTP protocol that a
// mirror needs: list refs, fetch a pack, push a pack.
//
// The git program opens a connection for every call, asks what the server can
// do, and before a push downloads all of its refs and negotiates. A mirror knows
// the answers already, so here each operation is one request on a connection
// that is kept. Packs are still made and read by git.
//
// The formats are those of gitprotocol-v2(5) and gitprotocol-pack(5).
package smarthttp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

// maxSilence ends a request on which no byte moves. A server that is busy
// making a pack sends an empty packet every few seconds.
const maxSilence = 2 * time.Minute

// maxMessage bounds what is kept of a server's own words.
const maxMessage = 16 << 10

var errSilent = errors.New("the server has gone silent")

// Remote is a repository on a server that speaks version 2 of the protocol.
type Remote struct {
	URL, Token string
	// Transport is used without a client, so the token follows no redirect to another server.
	Transport http.RoundTripper
}

// Refusal is a server's objection, in its own words. Any other error is the
// connection's, or that of the caller's own function.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// request is a body in the making.
type request struct{ bytes.Buffer }

func (r *request) line(format string, args ...any) {
	// Only a line of over 64 KiB fails, and a request that lacks one is refused.
	_ = pktline.NewEncoder(r).Encodef(format, args...)
}

func (r *request) flush() { r.Write(pktline.FlushPkt) }

// command begins a request of version 2. Its arguments follow.
func command(name string) *request {
	const delimiter = "0001"
	r := new(request)
	r.line("command=%s\n", name)
	r.WriteString(delimiter)
	return r
}

// post sends a request to a service, and has read take the answer.
func (r Remote) post(ctx context.Context, service string, body *request, read func(io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(maxSilence, func() { cancel(errSilent) })
	defer silence.Stop()

	open := func() (io.ReadCloser, error) {
		return io.NopCloser(watched{bytes.NewReader(body.Bytes()), silence}), nil
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL+"/"+service, nil)
	if err != nil {
		return err
	}
	req.Body, _ = open()
	req.GetBody, req.ContentLength = open, int64(body.Len())
	req.Header = http.Header{
		"Content-Type": {"application/x-" + service + "-request"},
		"Accept":       {"application/x-" + service + "-result"},
		"User-Agent":   {"git/moltenhub"}, // some proxies tell git's traffic by this prefix
		// Lets the transport repeat a request that met a stale connection. It is not sent.
		"Idempotency-Key": nil,
	}
	if service == uploadPack { // version 2 has no push
		req.Header.Set("Git-Protocol", "version=2")
	}
	req.SetBasicAuth("x-access-token", r.Token)

	resp, err := r.send(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer := watched{resp.Body, silence}
	if resp.StatusCode != http.StatusOK {
		var message []byte
		// A proxy's page of HTML may hold any word, and is not about git.
		if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/plain") {
			message, _ = io.ReadAll(io.LimitReader(answer, maxMessage)) // the status says enough
		}
		return Refusal(fmt.Sprintf("HTTP %d: %s", resp.StatusCode, message))
	}
	if err := read(answer); err != nil {
		if line, ok := errors.AsType[*pktline.ErrorLine](err); ok {
			return Refusal(line.Text)
		}
		return err
	}
	_, _ = io.CopyN(io.Discard, answer, maxMessage) // only a finished answer frees its connection
	return nil
}

// send follows a repository that has a new name on the same server. A client
// would turn the request into a GET.
func (r Remote) send(req *http.Request) (*http.Response, error) {
	resp, err := r.Transport.RoundTrip(req)
	if err != nil || resp.StatusCode/100 != 3 {
		return resp, err
	}
	to, err := req.URL.Parse(resp.Header.Get("Location"))
	if err != nil || to.Scheme != req.URL.Scheme || to.Host != req.URL.Host || path.Base(to.Path) != path.Base(req.URL.Path) {
		return resp, nil //nolint:nilerr // the status is the refusal
	}
	resp.Body.Close()
	req = req.Clone(req.Context())
	req.URL = to
	req.Body, _ = req.GetBody()
	return r.Transport.RoundTrip(req)
}

// watched puts off a timer whenever it is read.
type watched struct {
	io.Reader
	silence *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.silence.Reset(maxSilence)
	return w.Reader.Read(p)
}

// packets visits each packet before the next flush. An answer without one was cut off.
func packets(r io.Reader, visit func(payload []byte) error) error {
	scanner := pktline.NewScanner(r)
	for scanner.Scan() {
		if len(scanner.Bytes()) == 0 {
			return nil
		}
		if err := visit(scanner.Bytes()); err != nil {
			return err
		}
	}
	if err := scanner.Err(); err != nil {
		return err
	}
	return io.ErrUnexpectedEOF
}

// The channels of a side-band stream, each packet's first byte.
const (
	dataChannel = 1 + iota
	progressChannel
	errorChannel
)

// demultiplex copies a side-band stream's data, and returns what the server said beside it.
func demultiplex(r io.Reader, data io.Writer) (said string, err error) {
	var words []byte
	err = packets(r, func(payload []byte) (err error) {
		switch channel, rest := payload[0], payload[1:]; channel {
		case dataChannel:
			_, err = data.Write(rest)
		case progressChannel:
			words = append(words, rest...)
			words = words[max(0, len(words)-maxMessage):]
		case errorChannel:
			err = Refusal(string(words) + string(rest))
		}
		return err
	})
	return string(words), err
}
