package queue

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/riverqueue/river/riverdriver"
)

// fetchingDriver lets the queue say how many jobs River takes, and which.
type fetchingDriver struct {
	driver
	queue *Queue
	turns *turns
}

func (d fetchingDriver) GetExecutor() riverdriver.Executor {
	return fetcher{d.driver.GetExecutor(), d.queue, d.turns}
}

type fetcher struct {
	riverdriver.Executor
	queue *Queue
	turns *turns
}

// JobGetAvailable is River's fetch. It asks for a job for each idle worker.
func (f fetcher) JobGetAvailable(ctx context.Context, params *riverdriver.JobGetAvailableParams) (*riverdriver.JobGetAvailableResult, error) {
	lane, room := f.queue.options.Lanes[Lane(params.Queue)], params.MaxToLock
	if lane.Limit != nil {
		room -= max(0, lane.Workers-lane.Limit())
	}
	taken := new(riverdriver.JobGetAvailableResult)
	for len(taken.Jobs) < room {
		batch := *params
		batch.MaxToLock = room - len(taken.Jobs)
		var more *riverdriver.JobGetAvailableResult
		var err error
		if lane.Party != nil {
			batch.MaxToLock, err = 1, f.promote(ctx, params.Queue)
		}
		if err == nil {
			more, err = f.Executor.JobGetAvailable(ctx, &batch)
		}
		if err != nil && len(taken.Jobs) == 0 {
			return nil, err
		}
		if err != nil || len(more.Jobs) == 0 {
			break // jobs that have been taken must be worked
		}
		taken.Jobs = append(taken.Jobs, more.Jobs...)
		if len(more.Jobs) < batch.MaxToLock {
			break
		}
	}
	return taken, nil //nolint:nilerr // the next fetch meets the error again, with nothing taken
}

// promote moves the job whose turn it is to the front of a lane.
func (f fetcher) promote(ctx context.Context, lane string) error {
	rows, err := f.queue.db.QueryContext(ctx, `
		SELECT party, count(*) FILTER (WHERE j.state = 'running'),
			min(id) FILTER (WHERE j.state = 'available'), min(priority) FILTER (WHERE j.state = 'available')
		FROM river_job j JOIN queue_keys ON epoch = id WHERE queue = $1
		GROUP BY party HAVING count(*) FILTER (WHERE j.state = 'available') > 0`, lane)
	if err != nil {
		return err
	}
	defer rows.Close()
	var waiting []party
	for rows.Next() {
		var p party
		if err := rows.Scan(&p.name, &p.running, &p.oldest, &p.priority); err != nil {
			return err
		}
		waiting = append(waiting, p)
	}
	if err := rows.Err(); err != nil || len(waiting) == 0 {
		return err
	}
	next := f.turns.next(waiting)
	if len(waiting) == 1 || next.priority == resumed {
		return nil // River's own order is right
	}
	return f.Exec(ctx, `UPDATE river_job SET priority = $1 WHERE id = $2 AND state = 'available'`, int(resumed), next.oldest)
}

// party is someone with keys that are ready in a lane.
type party struct {
	name     string
	running  int   // on all nodes
	oldest   int64 // of its waiting jobs
	priority priority
}

// turns remembers the order in which this node has served parties.
type turns struct {
	mu     sync.Mutex
	count  int
	served map[string]int
}

// next gives the turn to the party with the fewest keys running, and among
// those to the one that was served longest ago. Resumed work goes before all.
func (t *turns) next(waiting []party) party {
	t.mu.Lock()
	defer t.mu.Unlock()
	next := slices.MinFunc(waiting, func(a, b party) int {
		return cmp.Or(cmp.Compare(a.priority, b.priority), cmp.Compare(a.running, b.running),
			cmp.Compare(t.served[a.name], t.served[b.name]), cmp.Compare(a.oldest, b.oldest))
	})
	t.count++
	t.served[next.name] = t.count
	return next
}
