package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/moltenhub-app/moltenhub/testbed/model"
)

// result is the agent's structured result. The tests spell it out, since the
// model knows it only from the schema.
type result struct {
	Outcome string `json:"outcome"`
	Title   string `json:"title"`
	Summary string `json:"summary"`
}

func answers(outcome, title, summary string) model.Step {
	return model.Answer(result{outcome, title, summary})
}

// replies is a turn that answers a question or proposes a plan.
func replies(text string) model.Step {
	return model.Answer(struct {
		Answer string `json:"answer"`
	}{text})
}

// edits is a turn that runs a command and reports a change.
func edits(command, title string) []model.Step {
	return []model.Step{model.Shell(command), answers("changed", title, "This is the summary of: "+title+".")}
}

func fixes() []model.Step { return edits(fixSum, "Add instead of subtracting") }

// setsOperator is a turn that gives sum.sh an operator. Only + passes the test.
func setsOperator(operator string) []model.Step {
	return edits(fmt.Sprintf(`printf '#!/bin/sh\necho $(($1 %%s $2))\n' '%s' > sum.sh`, operator), "Use another operator")
}

// addsFile is a turn that writes a file whose content is its name.
func addsFile(name string) []model.Step { return edits("echo "+name+" > "+name, "Add "+name) }

// afterGate is a turn that waits for the gate to be closed.
func afterGate(gate <-chan struct{}, turn []model.Step) []model.Step {
	return append([]model.Step{model.Hold(gate)}, turn...)
}

// inOrder is a script whose turns follow each other. The last one repeats.
func inOrder(turns ...[]model.Step) model.Script {
	var begun atomic.Int64
	return func(model.Turn) []model.Step { return turns[min(int(begun.Add(1)), len(turns))-1] }
}

// turns returns the turns that the model has been given, in order.
func (s *story) turns() []model.Turn {
	var turns []model.Turn
	for _, request := range s.Model.Requests() {
		if len(request.Outputs) == 0 {
			turns = append(turns, request.Turn)
		}
	}
	return turns
}

func (s *story) turnsThat(are func(model.Turn) bool) []model.Turn {
	return slices.DeleteFunc(s.turns(), func(turn model.Turn) bool { return !are(turn) })
}

func (s *story) awaitTurns(n int) {
	s.t.Helper()
	s.until(fmt.Sprintf("turn %d", n), func() bool { return len(s.turns()) >= n })
}

// awaitModel waits until the model has had n requests.
func (s *story) awaitModel(n int) {
	s.t.Helper()
	s.until("the model to be called", func() bool { return len(s.Model.Requests()) >= n })
}

// commandOutputs returns all that the model has seen of its commands.
func (s *story) commandOutputs() string {
	var outputs []string
	for _, request := range s.Model.Requests() {
		outputs = append(outputs, request.Outputs...)
	}
	return strings.Join(outputs, "\n")
}

// printed returns what the agent's commands printed in its latest turn.
func (s *story) printed() string {
	requests := s.Model.Requests()
	return strings.Join(requests[len(requests)-1].Outputs, "\n")
}
