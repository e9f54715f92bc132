// Package task is being filled in.
package task

// Task is one piece of work.
type Task struct {
	ID     string
	Kind   Kind
	Status Status
}

// Status is where a task stands.
type Status string

// The statuses.
const (
	Queued  Status = "queued"
	Running Status = "running"
	Waiting Status = "waiting"
	Done    Status = "done"
	Failed  Status = "failed"
	Stopped Status = "stopped"
)
