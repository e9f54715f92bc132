package runner

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/rs/xid"

	"github.com/moltenhub-app/moltenhub/runner/setup"
	"github.com/moltenhub-app/moltenhub/runner/task"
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

// Try runs the set-up and tests of a repository's default branch as a task
// would, with no model. The tests are its verify commands, or else the usual
// ones of its projects. With cold, the cache is deleted first.
func (r *Runner) Try(ctx context.Context, location task.Location, cold bool, log setup.Transcript) (trial Trial, err error) {
	t := task.New(xid.New().String(), task.Request{Kind: task.Ask, Targets: []task.Location{location}}, time.Now())
	try, target := &run{Runner: r, task: t}, t.Primary()
	if err := try.enclose(ctx); err != nil {
		return trial, err
	}
	if try.sandboxed() {
		return trial, errors.New("the repository's tasks run in tier 1, which has no set-up and no tests")
	}
	if err := try.locate(ctx, target); err != nil {
		return trial, err
	}
	target.Head = target.Trusted
	if cold {
		if err := r.ForgetSetup(ctx, location.GitHub.ID); err != nil {
			return trial, err
		}
	}
	start := time.Now()
	s, plans, err := try.setUp(ctx, log, []checkout{{0, mirror.At(target.Trusted)}})
	if err != nil {
		return trial, err
	}
	defer s.Discard()
	tests := target.Settings.Verify
	if len(tests) == 0 {
		tests = plans[0].Tests
	}
	trial = Trial{Steps: len(plans[0].Steps), Tests: len(tests), SetupTime: time.Since(start), SetupFaults: s.faults}

	shell := func(ctx context.Context, step setup.Step, out io.Writer) (int, error) {
		return try.execute(ctx, s, step.Command, out)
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
