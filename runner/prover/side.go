package prover

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/rs/xid"

	"github.com/moltenhub-app/moltenhub/runner/proof"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/setup"
	"github.com/moltenhub-app/moltenhub/runner/site"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/transcript"
	"github.com/moltenhub-app/moltenhub/runner/workspace"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
	"github.com/moltenhub-app/moltenhub/sandbox"
)

// Exit codes for commands that did not get to give one, as timeout(1) and the shell have them.
const (
	exitTimedOut  = 124
	exitCannotRun = 126
)

// side is one commit of a comparison. It is checked out when something first runs there.
type side struct {
	task  *task.Task
	sites site.Builder
	n     int
	name  string
	// commit returns what to check out.
	commit func() (string, error)
	log    *transcript.Writer
	site   site.Site
}

// side returns a side with a copy of the task, so that several can be at work at once.
func (c Comparison) side(name string, commit func() (string, error), log *transcript.Writer) *side {
	t, n := *c.Task, c.Target
	t.Warnings, t.Targets = slices.Clone(t.Warnings), slices.Clone(t.Targets)
	t.Targets[n] = new(*t.Targets[n])
	return &side{task: &t, sites: c.Host.For(&t), n: n, name: name, commit: commit, log: log}
}

func (s *side) open(ctx context.Context) error {
	commit, err := s.commit()
	if err == nil && s.site.Workspace == nil {
		s.site, err = s.sites.Fresh(ctx, s.n, mirror.At(commit))
	}
	return err
}

func (s *side) discard() {
	if s.site.Workspace != nil {
		s.site.Discard()
	}
	s.site = site.Site{}
}

// clean gives up a checkout whose files are no longer the commit's, so that a
// test cannot alter what the verify commands see.
func (s *side) clean(ctx context.Context) error {
	if s.site.Workspace == nil {
		return nil
	}
	if change, err := s.site.Trees[0].Snapshot(ctx); err != nil || !change.Empty {
		s.discard()
	}
	return context.Cause(ctx)
}

// setupRun returns how the open side's set-up went, as if it were one command.
func (s *side) setupRun() (run proof.Run) {
	for _, fault := range s.site.Faults {
		run.ExitCode, run.Output = 1, run.Output+fault.Log+"\n"+fault.Cause+"\n"
	}
	return s.trim(run)
}

func (s *side) trim(run proof.Run) proof.Run { return run.Trimmed(s.sites.Secrets.Redact) }

// command runs a verify command.
func (s *side) command(ctx context.Context, command settings.Command) (proof.Run, error) {
	run, err := s.attempt(ctx, command)
	if err == nil {
		s.record(command.Run, run)
	}
	return run, err
}

// test runs suites one after the other.
func (s *side) test(ctx context.Context, suites []proof.Suite) ([]proof.Results, error) {
	all := make([]proof.Results, len(suites))
	for i, suite := range suites {
		name := "results-" + xid.New().String() // which no earlier jail can have prepared
		run, err := s.attempt(ctx, settings.Command{
			Run: suite.Script(path.Join(workspace.JailIO, name)), Dir: suite.Dir, Timeout: s.task.Targets[s.n].Settings.Test.Timeout,
		})
		if err != nil {
			return nil, err
		}
		data, err := s.site.ReadIO(name, proof.MaxResults)
		if err != nil && run.ExitCode == 0 {
			run.Output += "\nThe runner left no results file that can be read.\n"
		}
		all[i] = suite.Read(run, data)
		s.record(suite.Command, all[i].Run)
	}
	return all, nil
}

// attempt runs a command. A timeout or a service that does not start is the
// command's failure, since the change may be its cause.
func (s *side) attempt(ctx context.Context, command settings.Command) (proof.Run, error) {
	if err := s.open(ctx); err != nil {
		return proof.Run{}, err
	}
	var output setup.Tail
	exitCode, err := s.sites.Execute(ctx, s.site, command, &output)
	if service, ok := errors.AsType[*sandbox.ServiceError](err); ok {
		return proof.Run{ExitCode: exitCannotRun, Output: service.Output + "\n" + service.Error()}, nil
	}
	if errors.Is(err, setup.ErrTimedOut) {
		return proof.Run{ExitCode: exitTimedOut, Output: fmt.Sprintf("%s\nStopped at its timeout of %s.\n", output.String(), command.Timeout)}, nil
	}
	return proof.Run{ExitCode: exitCode, Output: output.String()}, err
}

func (s *side) record(command string, run proof.Run) {
	s.log.Add(store.Notice, fmt.Sprintf("The server ran this on the %s:\n%s", s.name, command), 0)
	s.log.Add(store.Output, s.trim(run).Output, run.ExitCode)
}
