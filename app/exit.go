package app

import (
	"errors"

	"github.com/moltenhub-app/moltenhub/app/progress"
	"github.com/moltenhub-app/moltenhub/app/taskfile"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// The exit codes.
const (
	exitOther       = 1
	exitUsage       = 2
	exitConfig      = 10
	exitMissingTool = 20
	exitAuth        = 21
	exitWorkspace   = 30
	exitClone       = 40
	exitAgent       = 50
	exitGit         = 60
	exitPull        = 70
	exitInterrupted = 130
)

// errReported ends a command that has already said what is wrong.
var errReported = errors.New("already reported")

// exitError is an error with the exit code that it calls for.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

// refusalCode returns the code for a task file that no request could be made of.
func refusalCode(err error) int {
	if _, invalid := errors.AsType[taskfile.Invalid](err); invalid {
		return exitConfig
	}
	if failure.Is(err, failure.Credentials) {
		return exitAuth
	}
	return exitClone
}

// exitCode returns the code for a task that has ended.
func exitCode(t *task.Task) int {
	switch {
	case t.Status == task.Stopped:
		return exitInterrupted
	case t.Ending == task.Asked, progress.EmptyHanded(t):
		return exitAgent
	case t.Failure == nil:
		return 0
	case t.Failure.Kind == failure.Credentials:
		return exitAuth
	}
	switch t.Step {
	case task.StepPrepare:
		return exitClone
	case task.StepAgent, task.StepSave, task.StepVerify, task.StepFollowUp:
		if t.Failure.Kind == failure.Infrastructure {
			return exitWorkspace
		}
		return exitAgent
	case task.StepGuard, task.StepPublish:
		if t.HasWork() {
			return exitGit
		}
	}
	return exitPull
}
