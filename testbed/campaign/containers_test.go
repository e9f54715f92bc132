//go:build campaign && linux

package campaign_test

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/engine"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

// TestNoContainerOutlivesItsTask moves one task through a frozen node and a
// killed one. They share an engine, so each sees the other's containers.
func TestNoContainerOutlivesItsTask(t *testing.T) {
	e := engine.Start(t)
	c := open(t, 2, config+fmt.Sprintf("sandbox: {backend: docker, socket: %s, image: %s}\n", e.Socket, engine.Image))
	first, second := c.Nodes()[0], c.Nodes()[1]
	agents := func(what string, turns, containers int) {
		t.Helper()
		c.until(what, func() bool {
			begun := len(slices.DeleteFunc(c.Model.Requests(), func(r model.Request) bool { return len(r.Outputs) > 0 }))
			running := slices.DeleteFunc(e.Leftovers(t), func(state string) bool { return state != "running" })
			return begun >= turns && len(running) == containers
		})
	}

	c.must(first.Start(t.Context()))
	o := c.comment("stall job-1")
	agents("the agent", 1, 1)

	c.must(first.Signal(syscall.SIGSTOP))
	c.must(second.Start(t.Context()))
	agents("a second agent, beside the frozen node's", 2, 2)
	c.must(first.Signal(syscall.SIGCONT))
	agents("the woken node to end its agent", 2, 1)

	first.Kill()
	second.Kill()
	agents("the killed node's container to stop", 2, 0)

	c.must(first.Start(t.Context()))
	c.must(second.Start(t.Context()))
	o.where.Comment(o.where.Author, "/agent stop")
	c.until("the task to end", o.ended)
	c.until("every container and volume to go", func() bool { return len(e.Leftovers(t)) == 0 })
	c.until("every process to end", func() bool { return len(c.orphans()) == 0 })
}
