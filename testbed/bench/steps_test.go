package bench_test

import (
	"flag"
	"fmt"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/app/api"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

var steps = flag.Bool("steps", false, "print where each task's time went")

// timeline returns the steps of the newest task.
func (r *rig) timeline() []task.Span {
	var full api.Task
	r.must(r.Get(r.b.Context(), "/api/tasks/"+r.newest().ID, &full))
	return full.Timeline
}

// showSteps prints the newest task's steps, less the agent's time, if that was asked for.
func (r *rig) showSteps() {
	if !*steps {
		return
	}
	time.Sleep(200 * time.Millisecond) // for the last step to be stored
	var line strings.Builder
	for _, span := range r.timeline() {
		took := span.End.Sub(span.Start)
		if span.Step == task.StepAgent {
			took -= r.agentTime()
		}
		if !span.End.IsZero() && !span.Step.Watches() {
			fmt.Fprintf(&line, " %s %d", span.Step, took.Milliseconds())
		}
	}
	show("  steps, in ms:", &line)
}
