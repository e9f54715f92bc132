package task

import "github.com/moltenhub-app/moltenhub/sandbox/tier"

// Tier returns the tier that the task runs in, or zero until preparing has chosen one.
func (t *Task) Tier() tier.Tier {
	if t.Step == StepPrepare && t.Boundary.Tier == 0 {
		return 0
	}
	return t.Boundary.Tier.OrStandard()
}
