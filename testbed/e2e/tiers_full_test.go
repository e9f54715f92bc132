//go:build full

package e2e_test

import (
	"fmt"
	"testing"

	containers "github.com/moltenhub-app/moltenhub/testbed/engine"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func TestCommentBecomesPullRequestInContainers(t *testing.T) {
	e := containers.Start(t)
	s := begin(t, scene{
		config:   fmt.Sprintf("sandbox: {backend: docker, socket: %s, image: %s, memory: 512MiB, cpus: 1}", e.Socket, containers.Image),
		settings: fmt.Sprintf("setup: ['test -e %s']\nverify: [./test.sh]\n", containers.Marker),
		script: inOrder(
			// Only Codex's sandbox keeps a command from writing to the CLI's home.
			edits("ls "+containers.Marker+"; touch /run/agent/stray || echo nested; "+fixSum, "Add instead of subtracting"),
			[]model.Step{model.Shell(greedy), replies("It is too large.")},
			[]model.Step{model.Shell("sleep 600")},
			[]model.Step{replies("It went on.")},
		),
	})
	equal(t, "the fix", s.fix().File("sum.sh"), fixedSum)
	lacks(t, "the status comment", s.issue.BotComments()[0].Body(), "Notes")
	contains(t, "what the model saw", s.printed(), containers.Marker+"\n", "nested")
	equal(t, "containers and volumes after the task", len(e.Leftovers(t)), 0)

	s.command("/agent ask does it fit?")
	contains(t, "the answer", s.awaitEnd(s.issue, 2), "It is too large.", "ran out of memory", "`sandbox.memory`")

	s.command("/agent ask is it slow?")
	s.until("the third turn", func() bool { return len(s.turns()) == 3 })
	s.Kill()
	s.start()
	contains(t, "the answer after a crash", s.awaitEnd(s.issue, 3), "It went on.")
	s.until("the crash's container to be removed", func() bool { return len(e.Leftovers(t)) == 0 })

	s.invoke(nil, "doctor").expect(0, "ok    sandbox", "ok    limits", "ok    image")
}
