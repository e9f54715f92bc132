package task

import "time"

// Holder is the task that looks after a pull request, and its target there.
type Holder struct {
	Task   *Task
	Target *Target
}

// Standing returns the holders of the App's open pull requests in a repository
// that are at rest: done, or only watching. The tasks are changes, newest
// first. A pull request whose last task failed, was stopped or asked a question
// is in a person's hands, and one that is being worked on is looked at later.
func Standing(tasks []*Task, repo int64) []Holder {
	var holders []Holder
	taken := map[int]bool{}
	for _, t := range tasks {
		atRest := t.Status == Done && t.Ending != Asked || !t.Status.Ended() && t.Step.Watches()
		for _, target := range t.Targets {
			if target.GitHub.ID != repo {
				continue
			}
			number := target.Pull.Number
			if atRest && !taken[number] && target.Pull.Own && target.HasOpenPull() && target.Branch != "" {
				holders = append(holders, Holder{t, target})
			}
			taken[number] = true
		}
	}
	return holders
}

// Recall queues the task at its checks, with word that its pull request conflicts.
func (h Holder) Recall(now time.Time) {
	t := h.Task
	if t.Status == Done {
		h.Target.Merges, h.Target.Repairs = 0, 0
	}
	h.Target.Watch.Conflicts = true
	t.Status, t.Step, t.Ending, t.Note, t.UpdatedAt = Queued, StepChecks, "", "", now
}
