// Package webhook delivers the fake GitHub's events: signed, in order, one at
// a time and, like GitHub, never again unless someone asks.
//
// Events are chosen by name, either "check_run" or "check_run.completed".
// Giving no name chooses all of them.
package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
)

// timeout is how long GitHub waits for an answer.
const timeout = 10 * time.Second

// State is how far a delivery has come.
type State string

// A delivery ends as Answered, Failed or Dropped.
const (
	Pending  State = "pending"
	Held     State = "held"
	Answered State = "answered"
	Failed   State = "failed"  // no answer
	Dropped  State = "dropped" // by a Drop, or for lack of a URL
)

// Delivery is one attempt to deliver an event. Attempts share their GUID.
type Delivery struct {
	GUID, Event, Action string
	Payload             []byte
	Redelivery          bool
	State               State
	Status              int // of the answer
	Made, Sent          time.Time
	Took                time.Duration
}

func (d *Delivery) among(names []string) bool {
	return len(names) == 0 || slices.Contains(names, d.Event) || slices.Contains(names, d.Event+"."+d.Action)
}

type filter struct {
	names []string
	state State
	held  []*Delivery
}

// Sender keeps the log and the queue of deliveries.
type Sender struct {
	secret  string
	changed func()
	wake    chan struct{}

	mu         sync.Mutex
	url        string
	log, queue []*Delivery
	filters    []*filter
}

// New returns a Sender that calls changed whenever an attempt ends.
func New(secret string, changed func()) *Sender {
	return &Sender{secret: secret, changed: changed, wake: make(chan struct{}, 1)}
}

// SetURL says where events go from now on.
func (s *Sender) SetURL(url string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.url = url
}

// Send queues an event and returns its GUID.
func (s *Sender) Send(event, action string, payload []byte) string {
	d := &Delivery{GUID: uuid.NewString(), Event: event, Action: action, Payload: payload, Made: time.Now()}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = append(s.log, d)
	for _, f := range s.filters {
		if d.among(f.names) {
			d.State = f.state
			if d.State == Held {
				f.held = append(f.held, d)
			}
			return d.GUID
		}
	}
	s.enqueue(d)
	return d.GUID
}

// Redeliver sends an event again, or for the first time if it was dropped or
// is held. It passes every Drop and Hold, so it can also reorder events.
func (s *Sender) Redeliver(guid string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.log {
		if d.GUID == guid {
			again := &Delivery{GUID: guid, Event: d.Event, Action: d.Action, Payload: d.Payload, Redelivery: true, Made: time.Now()}
			s.log = append(s.log, again)
			s.enqueue(again)
			return nil
		}
	}
	return fmt.Errorf("redeliver %s: no such delivery", guid)
}

func (s *Sender) enqueue(d *Delivery) {
	if s.url == "" {
		d.State = Dropped
		return
	}
	d.State = Pending
	s.queue = append(s.queue, d)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Drop loses the named events until stop is called.
func (s *Sender) Drop(names ...string) (stop func()) { return s.divert(Dropped, names) }

// Hold keeps the named events back until release is called.
func (s *Sender) Hold(names ...string) (release func()) { return s.divert(Held, names) }

func (s *Sender) divert(state State, names []string) func() {
	f := &filter{names: names, state: state}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.filters = append(s.filters, f)
	return sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.filters = slices.DeleteFunc(s.filters, func(other *filter) bool { return other == f })
		for _, d := range f.held {
			s.enqueue(d)
		}
	})
}

// Deliveries returns the attempts for the named events, oldest first.
func (s *Sender) Deliveries(names ...string) []Delivery {
	s.mu.Lock()
	defer s.mu.Unlock()
	var found []Delivery
	for _, d := range s.log {
		if d.among(names) {
			found = append(found, *d)
		}
	}
	return found
}

// Idle reports whether no delivery is on its way. It suits the server's WaitFor.
func (s *Sender) Idle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.queue) == 0
}

// Run delivers until ctx ends. Each delivery is under way for the given time.
func (s *Sender) Run(ctx context.Context, underWay time.Duration) {
	// A kept connection could outlive the receiver's restart and fail a delivery.
	client := &http.Client{Timeout: timeout, Transport: &http.Transport{DisableKeepAlives: true}}
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
		}
		for !s.Idle() {
			time.Sleep(underWay)
			s.deliverNext(ctx, client)
			s.changed()
		}
	}
}

func (s *Sender) deliverNext(ctx context.Context, client *http.Client) {
	s.mu.Lock()
	d, url := s.queue[0], s.url
	d.Sent = time.Now()
	s.mu.Unlock()

	status, err := s.post(ctx, client, url, d)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = s.queue[1:]
	d.State, d.Status, d.Took = Answered, status, time.Since(d.Sent)
	if err != nil {
		d.State = Failed
	}
}

func (s *Sender) post(ctx context.Context, client *http.Client, url string, d *Delivery) (int, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(d.Payload))
	if err != nil {
		return 0, err
	}
	mac := hmac.New(sha256.New, []byte(s.secret))
	mac.Write(d.Payload)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "GitHub-Hookshot/fake")
	req.Header.Set("X-GitHub-Event", d.Event)
	req.Header.Set("X-GitHub-Delivery", d.GUID)
	req.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	resp, err := client.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode, err
}
