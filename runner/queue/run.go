package queue

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/rs/zerolog"
	"github.com/sourcegraph/conc"
)

const (
	// fetchPoll covers announcements missed while a connection was down.
	fetchPoll = 2 * time.Second
	// stopPatience is how long after the grace period Run waits for workers to
	// return and for their keys to be released.
	stopPatience = 15 * time.Second
)

// Run works keys until ctx ends. It then takes nothing new, gives running
// workers the grace period, and ends their contexts with the cause ErrShutdown.
// Keys cut off in that way go to the front of their lanes. Workers' contexts
// carry the values of ctx.
func (q *Queue) Run(ctx context.Context) error {
	lifetime, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	work, cutOff := context.WithCancelCause(lifetime)
	defer cutOff(ErrShutdown)

	if err := q.inherit(ctx); err != nil {
		return fmt.Errorf("start queue: %w", err)
	}
	client, err := q.start(lifetime, &crew{queue: q, work: work, draining: func() bool { return ctx.Err() != nil }})
	if err != nil {
		return fmt.Errorf("start queue: %w", err)
	}

	var chores conc.WaitGroup
	defer chores.Wait()
	chores.Go(func() { q.keepTime(ctx) })
	if q.db.Shared() {
		chores.Go(func() { q.reap(ctx) })
	}
	<-ctx.Done()
	if client == nil {
		return nil
	}

	defer time.AfterFunc(q.options.Grace, func() { cutOff(ErrShutdown) }).Stop()
	patience, cancel := context.WithTimeout(lifetime, q.options.Grace+stopPatience)
	defer cancel()
	if err := client.Stop(patience); err != nil {
		return fmt.Errorf("wait for workers to stop: %w", err)
	}
	return nil
}

// start has River feed the crew. It returns nil if no lane has workers here.
func (q *Queue) start(ctx context.Context, c *crew) (*river.Client[*sql.Tx], error) {
	lanes := map[string]river.QueueConfig{}
	for lane, config := range q.options.Lanes {
		if config.Workers > 0 {
			lanes[string(lane)] = river.QueueConfig{MaxWorkers: config.Workers}
		}
	}
	if len(lanes) == 0 {
		return nil, nil
	}

	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(c.take))
	log := zerolog.Ctx(ctx)
	client, err := river.NewClient(fetchingDriver{q.driver, q, &turns{served: map[string]int{}}}, &river.Config{
		Queues:                 lanes,
		Workers:                workers,
		FetchCooldown:          river.FetchCooldownMin,
		FetchPollInterval:      fetchPoll,
		JobTimeout:             -1,
		LeaderElectionDisabled: true,
		Logger:                 slog.New(zerolog.NewSlogHandler(log.Level(max(log.GetLevel(), zerolog.WarnLevel)))),
	})
	if err != nil {
		return nil, err
	}
	return client, client.Start(ctx)
}
