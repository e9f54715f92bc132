package checks

import "time"

const (
	// slowest is the pause that a long wait alone can lead to.
	slowest = 15 * time.Minute
	// looksPerPoll is shared by all waiting tasks. A look is six requests, so with
	// a poll of a minute that is at most 1,800 of an installation's 5,000 an hour.
	looksPerPoll = 5
)

// Pause returns how long to wait for an event before looking anyway. It is at
// least poll, and grows with the time waited and with the tasks that wait.
func Pause(poll, waited time.Duration, waiting int) time.Duration {
	return max(poll, min(waited/10, slowest), poll*time.Duration(waiting)/looksPerPoll)
}
