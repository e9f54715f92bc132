// Package metrics tells Prometheus how the server is doing.
//
// No label holds a repository, a person or a path that a client chose, so the
// number of series is fixed. The figures that come from the database are read
// at most once in a while, however often they are scraped.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/handlers/inbox"
	"github.com/moltenhub-app/moltenhub/runner/store"
)

// Metrics are one server's.
type Metrics struct {
	registry *prometheus.Registry
	requests *prometheus.HistogramVec
	state    *state
}

// New returns the metrics. Figures from the database may be as old as maxAge.
func New(store *store.Store, inbox *inbox.Inbox, maxAge time.Duration) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry(), state: &state{store: store, inbox: inbox, maxAge: maxAge}}
	m.requests = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "moltenhub_http_request_seconds", Help: "Time to the start of the response, by route and status code.",
		Buckets: []float64{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10},
	}, []string{"route", "code"})
	m.registry.MustRegister(m.requests, m.state, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Route returns GET /metrics, which is for the admin.
func (m *Metrics) Route() auth.Route {
	serve := promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
	return auth.Route{Pattern: "GET /metrics", Handle: func(w http.ResponseWriter, r *http.Request) error {
		if err := m.state.refresh(r.Context()); err != nil {
			return err
		}
		serve.ServeHTTP(w, r)
		return nil
	}}
}

// Measure times the requests to a handler that is, or is behind, a ServeMux.
func (m *Metrics) Measure(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		timed := &stopwatch{ResponseWriter: w, request: r, start: time.Now(), histogram: m.requests}
		next.ServeHTTP(timed, r)
		timed.stop(http.StatusOK)
	})
}
