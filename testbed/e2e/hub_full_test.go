//go:build full

package e2e_test

import (
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/fakehub"
	"github.com/moltenhub-app/moltenhub/testbed/model"
)

func TestOneNodeHoldsTheHub(t *testing.T) {
	release := make(chan struct{})
	s := beginWithHub(t, fakehub.Options{}, scene{database: onPostgres, env: withoutApp(),
		script: model.Always(append([]model.Step{model.Hold(release)}, fixes()...)...)})
	const holding = "receiving from the hub"
	file := s.initFile()
	s.startHub("--init", file)
	s.until("the connection", func() bool { return s.hub.Sockets() == 1 })
	second := s.AddNode()
	s.must(second.StartAs(t.Context(), "hub", "--init", file))
	s.ask("fix", "code_for_me", `"prompt": "Fix the sum"`)
	s.until("the agent", func() bool { return len(s.turns()) > 0 })
	s.settled()
	equal(t, "the second node receives too", strings.Contains(second.Log(), holding), false)

	s.Kill()
	close(release)
	s.result("fix", "completed")
	s.until("the second node to receive", func() bool { return strings.Contains(second.Log(), holding) })
	equal(t, "binds", s.hub.Calls("bind-tokens"), 1)
	s.onlyPull()
}
