package metrics

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/moltenhub-app/moltenhub/handlers/inbox"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// state is the figures that come from the database, and so are the same on every node.
type state struct {
	store  *store.Store
	inbox  *inbox.Inbox
	maxAge time.Duration

	mu     sync.Mutex
	readAt time.Time
	gauges []prometheus.Metric
}

func (s *state) refresh(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if now.Sub(s.readAt) < s.maxAge {
		return nil
	}
	census, err := s.store.Census(ctx)
	if err != nil {
		return err
	}
	backlog, err := s.inbox.Backlog(ctx)
	if err != nil {
		return err
	}
	used, err := s.store.UsageOfDay(ctx, now)
	if err != nil {
		return err
	}
	var waited time.Duration
	if queued := census[task.Queued]; queued.Tasks > 0 {
		waited = now.Sub(queued.Oldest)
	}

	s.readAt, s.gauges = now, []prometheus.Metric{
		gauge("oldest_queued_task_seconds", "How long the longest wait for a worker has lasted.", waited.Seconds(), nil),
		gauge("pending_deliveries", "Webhook deliveries that wait to be handled.", float64(backlog), nil),
	}
	for _, status := range []task.Status{task.Queued, task.Running, task.Waiting, task.Done, task.Failed, task.Stopped} {
		s.gauges = append(s.gauges, gauge("tasks", "Stored tasks.", float64(census[status].Tasks), prometheus.Labels{"status": string(status)}))
	}
	for kind, tokens := range map[string]int64{"input": used.Input, "cached_input": used.CachedInput, "output": used.Output} {
		s.gauges = append(s.gauges, gauge("tokens_today", "Tokens used since midnight UTC. Input includes cached input.", float64(tokens), prometheus.Labels{"kind": kind}))
	}
	return nil
}

func gauge(name, help string, value float64, labels prometheus.Labels) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc("moltenhub_"+name, help, nil, labels), prometheus.GaugeValue, value)
}

// Describe implements prometheus.Collector. Describing nothing is allowed.
func (*state) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (s *state) Collect(out chan<- prometheus.Metric) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, gauge := range s.gauges {
		out <- gauge
	}
}
