package lfs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
)

const (
	mediaType       = "application/vnd.git-lfs+json"
	batchSize       = 100 // GitHub's limit
	maxAnswer       = 4 << 20
	transferTimeout = 15 * time.Minute
)

// Server is a repository's LFS server.
type Server struct {
	Remote    string // the repository's clone URL, ending in ".git"
	Token     func(ctx context.Context, write bool) (string, error)
	Transport http.RoundTripper
}

// action is a request that the server asks for, with credentials of its own.
type action struct {
	Href   string            `json:"href"`
	Header map[string]string `json:"header"`
}

type offer struct {
	OID     string `json:"oid"`
	Actions struct {
		Download, Upload, Verify *action
	} `json:"actions"`
	Error *struct {
		Code int `json:"code"`
	} `json:"error"`
}

// Upload gives the server some content, unless it has it, and returns its pointer.
func (s Server) Upload(ctx context.Context, content []byte) (Pointer, error) {
	p := To(content)
	offers, err := s.batch(ctx, "upload", []Pointer{p})
	if err != nil {
		return p, err
	}
	o, err := offers.of(p)
	if err != nil || o.Actions.Upload == nil {
		return p, err
	}
	err = s.perform(ctx, http.MethodPut, *o.Actions.Upload, "application/octet-stream", content, nil)
	if err != nil || o.Actions.Verify == nil {
		return p, err
	}
	body, _ := json.Marshal(p) // a string and a number always encode
	return p, s.perform(ctx, http.MethodPost, *o.Actions.Verify, mediaType, body, nil)
}

// offers are a batch's answers, by OID.
type offers map[string]offer

func (all offers) of(p Pointer) (offer, error) {
	o, ok := all[p.OID]
	switch {
	case !ok:
		return o, refusal(http.StatusNotFound)
	case o.Error != nil:
		return o, refusal(o.Error.Code)
	}
	return o, nil
}

func (s Server) batch(ctx context.Context, operation string, objects []Pointer) (offers, error) {
	token, err := s.Token(ctx, operation == "upload")
	if err != nil {
		return nil, err
	}
	body, _ := json.Marshal(struct { // strings and numbers always encode
		Operation string    `json:"operation"`
		Transfers []string  `json:"transfers"`
		Objects   []Pointer `json:"objects"`
	}{operation, []string{"basic"}, objects})
	login := http.Request{Header: http.Header{}}
	login.SetBasicAuth("x-access-token", token)
	ask := action{Href: s.Remote + "/info/lfs/objects/batch", Header: map[string]string{"Authorization": login.Header.Get("Authorization")}}

	var answer struct{ Objects []offer }
	err = s.perform(ctx, http.MethodPost, ask, mediaType, body, func(body io.Reader) error {
		if err := json.NewDecoder(io.LimitReader(body, maxAnswer)).Decode(&answer); err != nil {
			return unreachable(err)
		}
		return nil
	})
	all := offers{}
	for _, o := range answer.Objects {
		all[o.OID] = o
	}
	return all, err
}

// perform makes a request and hands the answer to read, if that is not nil. A
// redirect is followed only where there is no credential to take along.
func (s Server) perform(ctx context.Context, method string, a action, contentType string, body []byte, read func(io.Reader) error) error {
	req, err := http.NewRequestWithContext(ctx, method, a.Href, bytes.NewReader(body))
	if err != nil {
		return failure.New(failure.Infrastructure, "The LFS server named an address that is not valid.", "Ask the operator to check the server.")
	}
	if contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	if contentType == mediaType {
		req.Header.Set("Accept", mediaType)
	}
	for name, value := range a.Header {
		req.Header.Set(name, value)
	}
	client := http.Client{Transport: s.Transport, Timeout: transferTimeout}
	if len(a.Header) > 0 {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	resp, err := client.Do(req)
	if err != nil {
		return cmp.Or(context.Cause(ctx), unreachable(err))
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return refusal(resp.StatusCode)
	}
	if read == nil {
		return nil
	}
	return read(resp.Body)
}

func unreachable(err error) error {
	if signed, ok := errors.AsType[*url.Error](err); ok {
		err = signed.Err // the address is a credential
	}
	return failure.Wrap(err, failure.Transient, "The LFS server could not be reached, or broke off.", "Retry in a few minutes.")
}

func refusal(status int) error {
	const bandwidthExceeded = 509
	switch {
	case status == http.StatusNotFound || status == http.StatusGone:
		return failure.New(failure.User, "The LFS server does not have the content.", "Push it with `git lfs push --all`.")
	case status == http.StatusTooManyRequests || status >= 500 && status != http.StatusNotImplemented && status != http.StatusInsufficientStorage && status != bandwidthExceeded:
		return unreachable(fmt.Errorf("status %d", status))
	}
	return failure.New(failure.User, fmt.Sprintf("The LFS server refused with status %d.", status),
		"Check that Git LFS is enabled for the repository and within its quota, then retry.")
}
