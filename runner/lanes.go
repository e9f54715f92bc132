package runner

import (
	"context"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/desk"
	"github.com/moltenhub-app/moltenhub/runner/queue"
)

// lightWorkers is how many tasks may look at CI, or be reported on, at once.
const lightWorkers = 16

// Lanes returns the runner's part of the queue.
func (r *Runner) Lanes() map[queue.Lane]queue.LaneConfig {
	return map[queue.Lane]queue.LaneConfig{
		desk.WorkLane:   {Workers: r.opts.Parallel, Work: r.worker(desk.WorkLane), Party: installationOf},
		desk.WatchLane:  {Workers: lightWorkers, Work: r.worker(desk.WatchLane)},
		desk.ReportLane: {Workers: lightWorkers, Work: r.report},
	}
}

// WorkerLanes is Lanes for a node on which limit says how many tasks may be at work.
func (r *Runner) WorkerLanes(limit func() int) map[queue.Lane]queue.LaneConfig {
	lanes := r.Lanes()
	work := lanes[desk.WorkLane]
	work.Limit = limit
	lanes[desk.WorkLane] = work
	return lanes
}

// IntakeLanes is Lanes for a node that reports on tasks but leaves them to others.
func (r *Runner) IntakeLanes() map[queue.Lane]queue.LaneConfig {
	lanes := r.Lanes()
	lanes[desk.WorkLane], lanes[desk.WatchLane] = queue.LaneConfig{Party: installationOf}, queue.LaneConfig{}
	return lanes
}

// installationOf names the party of a task. Those without an installation are one party.
func installationOf(ctx context.Context, tx *database.Tx, key string) (party string, err error) {
	err = tx.QueryRowContext(ctx, `SELECT CAST(coalesce(max(installation), 0) AS TEXT) FROM targets WHERE task_id = $1 AND position = 0`,
		key[len(desk.TaskKey):]).Scan(&party)
	return party, err
}
