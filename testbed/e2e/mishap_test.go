package e2e_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func TestStepThatFailsOnTheMachineIsRepeatedButNotForEver(t *testing.T) {
	holds := []model.Step{model.Hold(nil)}
	s := begin(t, scene{script: inOrder(holds, holds, holds, holds)})
	s.command("/agent ask why does it subtract?")
	for turn := 1; turn <= 4; turn++ {
		s.until("the agent", func() bool { return len(s.turns()) == turn })
		for pid, p := range descendantsOf(t, s.PID()) {
			if strings.HasSuffix(p.name, "(codex)") {
				_ = syscall.Kill(pid, syscall.SIGKILL) // it may have gone with its parent
			}
		}
	}
	contains(t, "the status comment", s.awaitEnd(s.issue, 1), "**Failed.**", "stopped with exit code 137")
	equal(t, "turns", len(s.turns()), 4)
	equal(t, "the conversation goes on", s.turns()[1].Resumed, true)
}
