package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sourcegraph/conc/iter"
	"github.com/sourcegraph/conc/pool"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/app/progress"
	"github.com/moltenhub-app/moltenhub/app/taskfile"
	"github.com/moltenhub-app/moltenhub/app/textfile"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

// checksPoll is the pause between two looks at CI where no webhook comes.
const checksPoll = 5 * time.Second

type runCommand struct {
	Config   string `required:"" help:"The task file." placeholder:"TASK.json"`
	Settings string `help:"The settings file. Default: $$MOLTENHUB_CONFIG, else none." placeholder:"FILE"`
}

func (c *runCommand) Run(ctx context.Context) error {
	return batch{settings: c.Settings, errands: []*errand{{path: c.Config, printer: progress.New(os.Stdout, os.Stderr)}}}.run(ctx)
}

// batch is task files that are run to their end without a server.
type batch struct {
	settings string
	parallel int // 0 leaves it to the settings
	errands  []*errand
}

// errand is one task file, and what became of it.
type errand struct {
	path    string
	printer *progress.Printer
	file    taskfile.File
	ended   bool
	code    int
}

// run returns the exit code of the first errand that did not succeed.
func (b batch) run(ctx context.Context) error {
	var sound []*errand
	for _, e := range b.errands {
		if err := e.read(); err != nil {
			e.refuse(ctx, err)
		} else {
			sound = append(sound, e)
		}
	}
	if len(sound) > 0 {
		if err := b.work(ctx, sound); err != nil {
			for _, e := range sound {
				e.refuse(ctx, err)
			}
		}
	}
	for _, e := range b.errands {
		if e.code != 0 {
			return exitError{errReported, e.code}
		}
	}
	return nil
}

// config returns the settings. The working directory may be a stranger's
// checkout, whose config.yml could send the tokens elsewhere, so that is not read.
func (b batch) config() (config.Config, error) {
	cfg, err := config.LoadNamed(b.settings)
	if unread, ok := errors.AsType[*fs.PathError](err); ok && filepath.Base(unread.Path) == config.StoredFile {
		return cfg, exitError{err, exitWorkspace} // the data directory is at fault
	} else if err != nil {
		return cfg, exitError{err, exitConfig}
	}
	if cfg.LogLevel == "info" {
		cfg.LogLevel = "warn" // keeps the detail behind a failure; the progress says the rest
	}
	if b.parallel > 0 {
		cfg.Tasks.Parallel = b.parallel
	}
	// No webhook comes here, and the tasks must not mix with a server's.
	cfg.DatabaseURL, cfg.Server.PublicURL, cfg.Workspaces.Guest = "", "", true
	cfg.Tasks.Poll = min(cfg.Tasks.Poll, checksPoll)
	return cfg, nil
}

// work runs the queue until each errand has ended.
func (b batch) work(interrupt context.Context, errands []*errand) error {
	cfg, err := b.config()
	if err != nil {
		return err
	}
	interrupt = withLogger(interrupt, cfg.LogLevel)
	p, err := assemble(interrupt, cfg, scratchDatabase)
	if err != nil {
		return err
	}
	defer p.Close()
	if err := p.openQueue(nil, 0); err != nil {
		return err
	}

	ctx, finish := context.WithCancel(context.WithoutCancel(interrupt))
	defer finish()
	all := pool.New().WithContext(ctx).WithCancelOnError()
	all.Go(func(ctx context.Context) error { return p.work(ctx) })
	all.Go(func(ctx context.Context) error {
		defer finish()
		iter.Iterator[*errand]{MaxGoroutines: len(errands)}.ForEach(errands, func(e **errand) {
			// If the queue has failed, its error is the one to report.
			if err := (*e).run(ctx, interrupt, p); err != nil && ctx.Err() == nil {
				(*e).refuse(interrupt, err)
			}
		})
		return nil
	})
	return all.Wait()
}

func (e *errand) read() error {
	data, err := textfile.Read(e.path, taskfile.MaxSize)
	if err != nil {
		return exitError{err, exitConfig}
	}
	if e.file, err = taskfile.Parse(data); err != nil {
		return exitError{fmt.Errorf("%s: %w", e.path, err), exitConfig}
	}
	return nil
}

// run submits the task and follows it to its end. An interruption stops it
// like any other stop, so that GitHub shows that too.
func (e *errand) run(ctx, interrupt context.Context, p *parts) error {
	if err := p.ready(ctx, e.file.AgentHarness, e.file.AgentCommand); err != nil {
		return err
	}
	request, err := p.resolver().Request(interrupt, e.file, taskfile.Caller{Source: task.FromCLI, Admin: true})
	if err != nil {
		return exitError{err, refusalCode(err)}
	}
	receipt, err := p.runner.Submit(ctx, request)
	if err != nil {
		return err
	}
	err = p.runner.Follow(interrupt, receipt.TaskID, 0, e.printer.See)
	if interrupt.Err() != nil {
		if _, err = p.runner.Stop(ctx, task.Selector{ID: receipt.TaskID}, "It was interrupted."); err == nil {
			err = p.runner.Follow(ctx, receipt.TaskID, e.printer.Seen(), e.printer.See)
		}
	}
	if err != nil {
		return err
	}
	t, err := p.Store.Task(ctx, receipt.TaskID)
	if err != nil {
		return err
	}
	kept := ""
	if w, ok := p.Workspaces.Find(t.Workspace); ok {
		kept = w.Dir()
	}
	e.ended, e.code = true, exitCode(t)
	e.printer.Summary(t, kept)
	return nil
}

// refuse ends an errand whose task could not be run.
func (e *errand) refuse(interrupt context.Context, err error) {
	if e.ended {
		return
	}
	e.ended, e.code = true, exitOther
	if interrupt.Err() != nil {
		e.code = exitInterrupted
	} else if exit, ok := errors.AsType[exitError](err); ok {
		e.code = exit.code
	}
	e.printer.Refusal(err)
}

// resolver returns what every front door that takes task files makes requests with.
func (p *parts) resolver() taskfile.Resolver {
	return taskfile.Resolver{Library: p.config.Library, GitHub: p.GitHub}
}
