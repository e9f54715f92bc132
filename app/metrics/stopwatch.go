package metrics

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// stopwatch stops when the response starts, since a stream lasts for hours.
type stopwatch struct {
	http.ResponseWriter
	request   *http.Request
	start     time.Time
	histogram *prometheus.HistogramVec
	stopped   bool
}

func (s *stopwatch) stop(status int) {
	if !s.stopped {
		s.stopped = true
		s.histogram.WithLabelValues(s.request.Pattern, strconv.Itoa(status)).Observe(time.Since(s.start).Seconds())
	}
}

func (s *stopwatch) WriteHeader(status int) {
	s.stop(status)
	s.ResponseWriter.WriteHeader(status)
}

func (s *stopwatch) Write(p []byte) (int, error) {
	s.stop(http.StatusOK)
	return s.ResponseWriter.Write(p)
}

// Unwrap is for http.ResponseController.
func (s *stopwatch) Unwrap() http.ResponseWriter { return s.ResponseWriter }
