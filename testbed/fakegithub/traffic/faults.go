package traffic

import (
	"encoding/json"
	"maps"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Always is the number of times that keeps a fault up until [Rule.Lift].
const Always = math.MaxInt

// A fault takes a request in the handler's place. It may call apply to run the
// handler, and returns whether the client is to get the answer.
type fault func(w http.ResponseWriter, apply func()) bool

// Rule chooses requests for one fault. Where rules overlap, the oldest that is
// not used up applies.
type Rule struct {
	tap        *Tap
	pattern    *regexp.Regexp
	text       string
	skip, left int
	fault      fault
}

// On starts a rule for the requests that match pattern.
func (t *Tap) On(pattern string) *Rule { return &Rule{tap: t, pattern: compile(pattern)} }

// Containing narrows the rule to requests with text in their body.
func (r *Rule) Containing(text string) *Rule {
	r.text = text
	return r
}

// Skip lets the first n matching requests through.
func (r *Rule) Skip(n int) *Rule {
	r.skip = n
	return r
}

// Lift ends the fault.
func (r *Rule) Lift() {
	r.tap.mu.Lock()
	defer r.tap.mu.Unlock()
	r.left = 0
}

func (r *Rule) takes(req *Request) bool {
	if r.left == 0 || !r.pattern.MatchString(req.String()) || !strings.Contains(req.Body, r.text) {
		return false
	}
	if r.skip > 0 {
		r.skip--
		return false
	}
	r.left--
	return true
}

func (r *Rule) arm(times int, f fault) *Rule {
	r.tap.mu.Lock()
	defer r.tap.mu.Unlock()
	r.left, r.fault = times, f
	r.tap.rules = append(r.tap.rules, r)
	return r
}

// Answer refuses requests without applying them.
func (r *Rule) Answer(times, status int, header http.Header, message string) *Rule {
	return r.arm(times, func(w http.ResponseWriter, _ func()) bool {
		maps.Copy(w.Header(), header)
		return refuse(w, status, message, "https://docs.github.com/rest")
	})
}

// Fail is [Rule.Answer] with nothing but a status.
func (r *Rule) Fail(times, status int) *Rule {
	return r.Answer(times, status, nil, http.StatusText(status))
}

// PrimaryLimit says that the hourly quota is spent and comes back after reset.
// GitHub uses both 403 and 429 as the status.
func (r *Rule) PrimaryLimit(times, status int, reset time.Duration) *Rule {
	return r.arm(times, func(w http.ResponseWriter, _ func()) bool {
		w.Header().Set("X-RateLimit-Limit", "5000")
		w.Header().Set("X-RateLimit-Remaining", "0")
		w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(time.Now().Add(reset).Unix(), 10))
		return refuse(w, status, "API rate limit exceeded for installation.", limitsPage)
	})
}

// SecondaryLimit says to slow down. A negative wait leaves Retry-After out.
func (r *Rule) SecondaryLimit(times, status int, wait time.Duration) *Rule {
	return r.arm(times, func(w http.ResponseWriter, _ func()) bool {
		if wait >= 0 {
			w.Header().Set("Retry-After", strconv.Itoa(int(wait.Seconds())))
		}
		return refuse(w, status, "You have exceeded a secondary rate limit.", limitsPage+"#about-secondary-rate-limits")
	})
}

const limitsPage = "https://docs.github.com/rest/overview/rate-limits-for-the-rest-api"

func refuse(w http.ResponseWriter, status int, message, page string) bool {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"message": message, "documentation_url": page})
	return true
}

// Drop closes the connection without applying the request.
func (r *Rule) Drop(times int) *Rule {
	return r.arm(times, func(http.ResponseWriter, func()) bool { return false })
}

// ApplyThenDrop applies the request and closes the connection without an answer.
func (r *Rule) ApplyThenDrop(times int) *Rule {
	return r.arm(times, func(_ http.ResponseWriter, apply func()) bool {
		apply()
		return false
	})
}

// PauseBefore stops the next matching request before it is applied.
func (r *Rule) PauseBefore() *Gate {
	gate := newGate(r.tap)
	r.arm(1, func(_ http.ResponseWriter, apply func()) bool {
		if !gate.wait() {
			return false
		}
		apply()
		return true
	})
	return gate
}

// PauseAfter applies the next matching request and holds back its answer.
func (r *Rule) PauseAfter() *Gate {
	gate := newGate(r.tap)
	r.arm(1, func(_ http.ResponseWriter, apply func()) bool {
		apply()
		return gate.wait()
	})
	return gate
}

// Gate holds one request while the test does something, such as killing the client.
type Gate struct {
	tap     *Tap
	reached chan struct{}
	verdict chan bool
	once    sync.Once
}

func newGate(t *Tap) *Gate {
	return &Gate{tap: t, reached: make(chan struct{}), verdict: make(chan bool, 1)}
}

// Reached reports whether the request has arrived. It suits the server's WaitFor.
func (g *Gate) Reached() bool {
	select {
	case <-g.reached:
		return true
	default:
		return false
	}
}

// Release lets the request go on, even if its client is gone.
func (g *Gate) Release() { g.once.Do(func() { g.verdict <- true }) }

// Abort closes the request's connection and takes it no further.
func (g *Gate) Abort() { g.once.Do(func() { g.verdict <- false }) }

func (g *Gate) wait() bool {
	close(g.reached)
	g.tap.changed()
	select {
	case pass := <-g.verdict:
		return pass
	case <-g.tap.closed:
		return false
	}
}
