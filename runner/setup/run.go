package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/cache"
	"github.com/moltenhub-app/moltenhub/runner/store"
)

// exitNotFound is the shell's exit code for a program that does not exist.
const exitNotFound = 127

// ErrTimedOut means that a command outlasted its timeout.
var ErrTimedOut = errors.New("timed out")

// Shell runs a step in a new jail. Any error but [ErrTimedOut] is the server's.
type Shell func(ctx context.Context, step Step, out io.Writer) (exitCode int, err error)

// Transcript is told of each command and its output.
type Transcript interface {
	Add(kind store.EventKind, text string, exitCode int)
}

// Outcome is what came of a plan.
type Outcome struct {
	Faults []Fault
	// Filled are the stamps of the steps that the draft gained.
	Filled []string
	// Failed is set if any step did.
	Failed bool
}

// Run carries out the plan. draft is the one that the shell's jails write to,
// or nil. A failed step ends the set-up of its project, and of no other.
func (p Plan) Run(ctx context.Context, shell Shell, log Transcript, draft *cache.Draft) (o Outcome, err error) {
	failed := map[string]bool{}
	for _, step := range p.Steps {
		if failed[step.group] {
			continue
		}
		fault, err := step.Perform(ctx, shell, log)
		if err != nil {
			return o, err
		}
		if fault != nil {
			fault.Cause = "Set-up failed: " + fault.Cause
			o.Faults, failed[step.group] = append(o.Faults, *fault), true
			continue
		}
		if draft == nil || draft.Holds(step.Stamp) {
			continue
		}
		o.Filled = append(o.Filled, step.Stamp)
		if step.Run = step.prime; step.Run != "" {
			// If this fails, later tasks are slower and no more.
			if _, err := shell(ctx, step, io.Discard); err != nil && !errors.Is(err, ErrTimedOut) {
				return o, err
			}
		}
	}
	if p.omitted > 0 {
		o.Faults = append(o.Faults, Fault{Cause: fmt.Sprintf(
			"Only the first %d of %d projects were set up. List the ones that matter under `setup`.", maxProjects, maxProjects+p.omitted)})
	}
	o.Failed = len(failed) > 0
	unmet, err := p.checkToolchains(ctx, shell, o.Failed)
	o.Faults = append(o.Faults, unmet...)
	return o, err
}

// checkToolchains names the versions that the host lacks. Go enforces its own,
// so it is asked only after a failure.
func (p Plan) checkToolchains(ctx context.Context, shell Shell, failed bool) (faults []Fault, err error) {
	asked := map[string]bool{}
	for _, n := range p.needs {
		question := string(n.language) + n.version
		if asked[question] || n.language == golang && !failed {
			continue
		}
		asked[question] = true
		cause, err := n.check(ctx, shell)
		if err != nil && !errors.Is(err, ErrTimedOut) {
			return nil, err
		}
		if cause != "" {
			faults = append(faults, Fault{Cause: cause})
		}
	}
	return faults, nil
}

// Perform runs one step, and returns its fault if it has one.
func (s Step) Perform(ctx context.Context, shell Shell, log Transcript) (*Fault, error) {
	shown, subject := s.Label, quoted(s.Label)
	if s.Dir != "" {
		shown, subject = "cd "+Quote(s.Dir)+" && "+shown, subject+" in "+quoted(s.Dir)
	}
	log.Add(store.Command, shown, 0)
	var out Tail
	code, err := shell(ctx, s, &out)
	log.Add(store.Output, out.String(), code)

	var what string
	switch {
	case errors.Is(err, ErrTimedOut):
		what = fmt.Sprintf("did not finish within %s", s.Timeout.Round(time.Millisecond))
	case err != nil || code == 0:
		return nil, err
	case code == exitNotFound:
		what = "needs a program that the host lacks"
	default:
		what = fmt.Sprintf("exited with code %d", code)
	}
	return &Fault{Cause: subject + " " + what + ".", Log: out.String()}, nil
}
