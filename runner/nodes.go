package runner

import (
	"context"

	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/queue"
)

// WorkerLanes is Lanes for a node on which limit says how many tasks may be at work.
func (r *Runner) WorkerLanes(limit func() int) map[queue.Lane]queue.LaneConfig {
	lanes := r.Lanes()
	work := lanes[workLane]
	work.Limit = limit
	lanes[workLane] = work
	return lanes
}

// IntakeLanes is Lanes for a node that reports on tasks but leaves them to others.
func (r *Runner) IntakeLanes() map[queue.Lane]queue.LaneConfig {
	lanes := r.Lanes()
	lanes[workLane], lanes[watchLane] = queue.LaneConfig{Party: installationOf}, queue.LaneConfig{}
	return lanes
}

// installationOf names the party of a task. Those without an installation are one party.
func installationOf(ctx context.Context, tx *database.Tx, key string) (party string, err error) {
	err = tx.QueryRowContext(ctx, `SELECT CAST(coalesce(max(installation), 0) AS TEXT) FROM targets WHERE task_id = $1 AND position = 0`,
		key[len(taskKey):]).Scan(&party)
	return party, err
}
