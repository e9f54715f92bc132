// Package prover runs a change's tests and verify commands on its head and on
// its base, each in a site of its own. Package proof plans the runs and judges them.
package prover

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/moltenhub-app/moltenhub/runner/fan"
	"github.com/moltenhub-app/moltenhub/runner/proof"
	"github.com/moltenhub-app/moltenhub/runner/settings"
	"github.com/moltenhub-app/moltenhub/runner/site"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

// Comparison fills in the report on one target's head and base.
type Comparison struct {
	*proof.Report
	Host   *site.Host
	Task   *task.Task
	Target int
	Commit mirror.Commit // the head's, so that a test cannot tell the sides apart by it
}

func (c Comparison) target() *task.Target { return c.Task.Targets[c.Target] }

func (c Comparison) mirror() *mirror.Mirror { return c.Host.Mirror(c.target()) }

// CarryOut runs the tests and the verify commands. With none, it checks nothing out.
func (c Comparison) CarryOut(ctx context.Context, tests []proof.Test) error {
	chosen := c.target().Settings
	files, err := c.files(ctx)
	if err != nil {
		return err
	}
	var touched []string
	for _, f := range files {
		touched = append(touched, f.Path, f.OldPath)
	}
	touched = slices.DeleteFunc(touched, func(file string) bool { return file == "" })
	for i, test := range tests {
		// An agent that works in a subdirectory tends to name files from there.
		if below := path.Join(c.target().Subdir, test.Path); !slices.Contains(touched, test.Path) && slices.Contains(touched, below) {
			tests[i].Path = below
		}
	}
	suites, refused, err := proof.Plan(tests, proof.Change{Files: files, Settings: chosen.Test, Trusted: func(file string) ([]byte, error) {
		return c.read(ctx, c.target().Trusted, file)
	}})
	if err != nil {
		return err
	}
	c.Findings, c.Weakened = refused, proof.FindWeakened(files, chosen.Test)
	commands := slices.DeleteFunc(slices.Clone(chosen.Verify), func(command settings.Command) bool { return !command.Touches(touched) })
	if len(suites)+len(commands) == 0 {
		return nil
	}
	return c.runSides(ctx, suites, commands)
}

func (c Comparison) runSides(ctx context.Context, suites []proof.Suite, commands []settings.Command) error {
	log := c.Host.For(c.Task).Transcript(ctx)
	defer log.Close()
	overlay := func(pick func(file string) bool) func() (string, error) {
		return sync.OnceValues(func() (string, error) { return c.mirror().Overlay(ctx, c.Base, c.Head, pick, c.Commit) })
	}
	var (
		head      = c.side("head", func() (string, error) { return c.Head, nil }, log)
		withTests = c.side("base with the test changes", overlay(func(file string) bool { return proof.ForTests(file, c.target().Settings.Test) }), log)
		// A copy of the base's commit is not trusted, so it is set up with the head's network.
		base = c.side("base", overlay(func(string) bool { return false }), log)
	)
	defer func() {
		for _, warning := range head.task.Warnings {
			c.Task.Warn(warning)
		}
		head.discard()
		withTests.discard()
		base.discard()
	}()

	// The sides share no file and no network, so they can run at once.
	var onHead, onBase []proof.Results
	work := fan.Out(ctx)
	work.Go(func(ctx context.Context) (err error) {
		if onHead, err = head.test(ctx, suites); err != nil {
			return err
		}
		return c.check(ctx, commands, head, base)
	})
	work.Go(func(ctx context.Context) (err error) {
		if len(suites) == 0 {
			return nil
		}
		commit, err := withTests.commit()
		if err == nil && commit != c.Head { // else the change has nothing but tests
			onBase, err = withTests.test(ctx, suites)
		}
		return err
	})
	if err := work.Wait(); err != nil {
		return err
	}
	for i, suite := range suites {
		trial := proof.Trial{Command: suite.Command, Dir: suite.Dir, File: suite.Path, Head: head.trim(onHead[i].Run)}
		var was *proof.Results
		if onBase != nil {
			onBase[i].Unsound = len(withTests.site.Faults) > len(head.site.Faults)
			was, trial.Base = &onBase[i], new(head.trim(onBase[i].Run))
		}
		c.Suites, c.Findings = append(c.Suites, trial), append(c.Findings, suite.Judge(onHead[i], was)...)
	}
	return nil
}

// check runs the verify commands on the head, and tries on the base what fails.
func (c Comparison) check(ctx context.Context, commands []settings.Command, head, base *side) error {
	if len(commands) > 0 {
		if err := head.clean(ctx); err != nil {
			return err
		}
	}
	if err := head.open(ctx); err != nil {
		return err
	}
	if len(head.site.Faults) > 0 {
		if err := base.open(ctx); err != nil {
			return err
		}
		c.Checks = append(c.Checks, proof.Trial{Command: "# set-up", Head: head.setupRun(), Base: new(base.setupRun())})
	}
	for _, command := range commands {
		ran, err := head.command(ctx, command)
		if err != nil {
			return err
		}
		c.Checks = append(c.Checks, proof.Trial{Command: strings.TrimSpace(command.Run), Dir: command.Dir, Head: head.trim(ran)})
	}
	// A command may need what an earlier one builds, so the base runs all up to the last failure.
	trials := c.Checks[len(c.Checks)-len(commands):]
	for i, command := range commands {
		if !slices.ContainsFunc(trials[i:], proof.Trial.Faulty) {
			break
		}
		ran, err := base.command(ctx, command)
		if err != nil {
			return err
		}
		trials[i].Base = new(base.trim(ran))
	}
	return nil
}

// files lists what the change touches, with the contents of its test files.
func (c Comparison) files(ctx context.Context) ([]proof.File, error) {
	const readers = 8
	changes, err := c.mirror().Changed(ctx, c.Base, c.Head)
	if err != nil {
		return nil, err
	}
	files := make([]proof.File, len(changes))
	work := fan.Out(ctx).WithMaxGoroutines(readers)
	for i, change := range changes {
		f := &files[i]
		*f = proof.File{Path: change.Path, OldPath: change.Path, Link: change.Link}
		switch change.Status {
		case mirror.Added:
			f.OldPath = ""
		case mirror.Removed:
			f.Path = ""
		case mirror.Renamed:
			f.OldPath = change.OldPath
		case mirror.Modified:
		}
		load := func(commit, file string, into *string) {
			if !change.Binary && proof.HoldsTests(file, c.target().Settings.Test) {
				work.Go(func(ctx context.Context) error {
					content, err := c.read(ctx, commit, file)
					*into = string(content)
					return err
				})
			}
		}
		load(c.Base, f.OldPath, &f.Old)
		load(c.Head, f.Path, &f.New)
	}
	return files, work.Wait()
}

// read returns a file of a commit, or nil if it is missing or too large to be source code.
func (c Comparison) read(ctx context.Context, commit, file string) ([]byte, error) {
	content, err := c.mirror().ReadFile(ctx, commit, file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, mirror.ErrTooLarge) {
		return nil, nil
	}
	return content, err
}
