package site

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/setup"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
	"github.com/moltenhub-app/moltenhub/sandbox"
)

// Trial is what came of trying a repository's set-up and tests.
type Trial struct {
	Steps, Tests int // how many commands of each there were
	SetupTime    time.Duration
	// SetupFaults and TestFaults are what failed.
	SetupFaults, TestFaults []setup.Fault
	// Notes are the other warnings that a task would get, such as of blocked hosts.
	Notes []string
}

// Try runs the set-up and tests of the first target's trusted commit, with no
// model. The tests are its verify commands, or else the usual ones of its
// projects. With cold, the cache is deleted first.
func (b Builder) Try(ctx context.Context, cold bool, log setup.Transcript) (trial Trial, err error) {
	t, target := b.task, b.task.Primary()
	target.Head = target.Trusted
	if cold {
		if err := b.forgetSetup(ctx, target.GitHub.ID); err != nil {
			return trial, err
		}
	}
	start := time.Now()
	s, plans, err := b.setUp(ctx, log, []checkout{{0, mirror.At(target.Trusted)}})
	if err != nil {
		return trial, err
	}
	defer s.Discard()
	tests := target.Settings.Verify
	if len(tests) == 0 {
		tests = plans[0].Tests
	}
	trial = Trial{Steps: len(plans[0].Steps), Tests: len(tests), SetupTime: time.Since(start), SetupFaults: s.Faults}

	shell := func(ctx context.Context, step setup.Step, out io.Writer) (int, error) {
		return b.Execute(ctx, s, step.Command, out)
	}
	for _, test := range tests {
		fault, err := setup.Step{Command: test, Label: test.Run}.Perform(ctx, shell, log)
		if service, ok := errors.AsType[*sandbox.ServiceError](err); ok {
			trial.TestFaults = append(trial.TestFaults, setup.ServiceFault(service))
			break
		} else if err != nil {
			return trial, err
		}
		if fault != nil {
			trial.TestFaults = append(trial.TestFaults, *fault)
		}
	}
	trial.Notes = slices.DeleteFunc(t.Warnings, func(note string) bool {
		return slices.ContainsFunc(slices.Concat(trial.SetupFaults, trial.TestFaults), func(f setup.Fault) bool { return f.Wrote(note) })
	})
	return trial, nil
}
