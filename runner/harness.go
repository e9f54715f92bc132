package runner

import (
	"cmp"

	"github.com/moltenhub-app/moltenhub/runner/agent"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// cast says who answers a job. The task's own executable stands for the author's harness only.
func (r *run) cast(job *agent.Job) {
	job.Harness, job.Model = r.speaker()
	if job.Harness == r.opts.Agent.Harness(r.task.Primary().Settings.Agent.Harness) {
		job.Command = r.task.Choices.Command
	}
}

// speaker returns the harness and the model for the staged turn. A reviewer on
// another harness does not inherit the author's model, which it would not know.
func (r *run) speaker() (harness, model string) {
	chosen := r.task.Primary().Settings
	author := r.opts.Agent.Harness(chosen.Agent.Harness)
	switch reviewer := cmp.Or(chosen.Review.Harness, author); {
	case r.task.Turn.Purpose != task.Inspect:
		return author, chosen.Agent.Model
	case reviewer != author:
		return reviewer, chosen.Review.Model
	default:
		return author, cmp.Or(chosen.Review.Model, chosen.Agent.Model)
	}
}
