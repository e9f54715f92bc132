// Package scrub keeps secrets out of what a server sends back.
//
// Servers echo the credentials they were given, mostly in error messages. A
// secret is overwritten with as many asterisks, so lengths and byte ranges
// stay true.
package scrub

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Secrets are the texts to hide.
type Secrets []string

// Of returns the secrets as they are, and as a URL or a JSON string may spell them.
func Of(secrets ...string) Secrets {
	var all Secrets
	for _, secret := range secrets {
		quoted, _ := json.Marshal(secret) // a string always encodes
		inJSON := string(quoted[1 : len(quoted)-1])
		all = append(all, secret, url.QueryEscape(secret), inJSON, strings.ReplaceAll(inJSON, "/", `\/`))
	}
	return slices.Compact(all)
}

// Distinctive drops the secrets so short that they occur in honest content, as
// does "test" when given to a server that checks no key. Hiding those would
// damage a model's reply or a package.
func (s Secrets) Distinctive() Secrets {
	const minLength = 8
	return slices.DeleteFunc(slices.Clone(s), func(secret string) bool { return len(secret) < minLength })
}

// String returns text with the secrets hidden.
func (s Secrets) String(text string) string {
	data := []byte(text)
	s.hide(data)
	return string(data)
}

// Header hides the secrets in every value of h.
func (s Secrets) Header(h http.Header) {
	for _, values := range h {
		for i, value := range values {
			values[i] = s.String(value)
		}
	}
}

// Reader returns r with the secrets hidden, however they are split over
// reads. It holds back only bytes that could be the start of a secret, so a
// stream of events is not delayed.
func (s Secrets) Reader(r io.Reader) io.Reader {
	if len(s) == 0 {
		return r
	}
	return &reader{secrets: s, source: r}
}

func (s Secrets) hide(data []byte) {
	for _, secret := range s {
		for rest := data; secret != ""; {
			at := bytes.Index(rest, []byte(secret))
			if at < 0 {
				break
			}
			copy(rest[at:], bytes.Repeat([]byte("*"), len(secret)))
			rest = rest[at+len(secret):]
		}
	}
}

// unfinished is the length of the longest end of data that begins a secret.
func (s Secrets) unfinished(data []byte) int {
	longest := 0
	for _, secret := range s {
		for n := min(len(secret)-1, len(data)); n > longest; n-- {
			if string(data[len(data)-n:]) == secret[:n] {
				longest = n
			}
		}
	}
	return longest
}

type reader struct {
	secrets Secrets
	source  io.Reader
	pending bytes.Buffer
	held    int // how many of the last pending bytes may begin a secret
	err     error
}

func (r *reader) Read(p []byte) (int, error) {
	for len(p) > 0 && r.pending.Len() == r.held {
		if r.err != nil {
			return 0, r.err
		}
		var n int
		n, r.err = r.source.Read(p)
		r.pending.Write(p[:n])
		r.secrets.hide(r.pending.Bytes())
		r.held = r.secrets.unfinished(r.pending.Bytes())
		if errors.Is(r.err, io.EOF) {
			r.held = 0
		}
	}
	return r.pending.Read(p[:min(len(p), r.pending.Len()-r.held)])
}
