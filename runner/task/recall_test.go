package task

import "testing"

func TestStanding(t *testing.T) {
	t.Parallel()
	on := func(status Status, step Step, ending Ending, pull Pull) *Task {
		target := &Target{Location: Location{GitHub: Repo{ID: 1}}, Branch: "work", Pull: pull}
		return &Task{Kind: Change, Status: status, Step: step, Ending: ending, Targets: []*Target{target}}
	}
	own := Pull{Number: 2, Own: true}
	done := on(Done, StepChecks, Published, own)
	for name, tt := range map[string]struct {
		tasks []*Task
		want  int
	}{
		"done":                {[]*Task{done}, 1},
		"waiting for CI":      {[]*Task{on(Waiting, StepChecks, "", own), done}, 1},
		"at work again":       {[]*Task{on(Running, StepAgent, "", own), done}, 0},
		"stopped since":       {[]*Task{on(Stopped, StepChecks, "", own), done}, 0},
		"failed since":        {[]*Task{on(Failed, StepChecks, "", own), done}, 0},
		"awaiting an answer":  {[]*Task{on(Done, StepSave, Asked, own), done}, 0},
		"a person's":          {[]*Task{on(Done, StepChecks, Published, Pull{Number: 2})}, 0},
		"closed":              {[]*Task{on(Done, StepChecks, Published, Pull{Number: 2, Own: true, State: Closed})}, 0},
		"beside a failed one": {[]*Task{on(Failed, StepChecks, "", Pull{Number: 3, Own: true}), done}, 1},
	} {
		if got := len(Standing(tt.tasks, 1)); got != tt.want {
			t.Errorf("%s: %d holders, want %d", name, got, tt.want)
		}
	}
}
