package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/sourcegraph/conc/pool"

	"github.com/moltenhub-app/moltenhub/app/progress"
	"github.com/moltenhub-app/moltenhub/app/taskfile"
	"github.com/moltenhub-app/moltenhub/app/textfile"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

type runCommand struct {
	Config   string `required:"" help:"The task file." placeholder:"TASK.json"`
	Settings string `help:"The settings file. Default: $$MOLTENHUB_CONFIG, else ./config.yml." placeholder:"FILE"`
}

func (c *runCommand) Run(ctx context.Context) error {
	printer := progress.New(os.Stdout, os.Stderr)
	err := c.run(ctx, printer)
	if err == nil || errors.Is(err, errReported) {
		return err
	}
	printer.Refusal(err)
	exit, ok := errors.AsType[exitError](err)
	switch {
	case ctx.Err() != nil:
		exit.code = exitInterrupted
	case !ok:
		exit.code = exitOther
	}
	return exitError{errReported, exit.code}
}

func (c *runCommand) run(ctx context.Context, printer *progress.Printer) error {
	data, err := textfile.Read(c.Config, taskfile.MaxSize)
	if err != nil {
		return exitError{err, exitConfig}
	}
	file, err := taskfile.Parse(data)
	if err != nil {
		return exitError{fmt.Errorf("%s: %w", c.Config, err), exitConfig}
	}
	cfg, err := loadConfig(c.Settings)
	if err != nil {
		return err
	}
	if cfg.OpenAI.APIKey == "" {
		return exitError{errors.New("OPENAI_API_KEY is not set"), exitAuth}
	}
	if cfg.LogLevel == "info" {
		cfg.LogLevel = "warn" // keeps the detail behind a failure; the progress says the rest
	}
	ctx = withLogger(ctx, cfg.LogLevel)

	// No webhook comes here, and the task must not mix with a server's.
	cfg.DatabaseURL, cfg.Server.PublicURL, cfg.Tasks.Poll = "", "", min(cfg.Tasks.Poll, 5*time.Second)
	dbDir, err := os.MkdirTemp("", "moltenhub-run-")
	if err != nil {
		return exitError{err, exitWorkspace}
	}
	defer os.RemoveAll(dbDir)
	p, err := assemble(ctx, cfg, dbDir)
	if err != nil {
		return err
	}
	defer p.Close()
	if err := p.openQueue(nil, 0); err != nil {
		return err
	}
	request, err := p.resolver().Request(ctx, file, taskfile.Caller{Source: task.FromCLI, Admin: true})
	if failure.Is(err, failure.Credentials) {
		return exitError{err, exitAuth}
	} else if err != nil {
		return exitError{err, exitClone}
	}

	t, err := p.runToEnd(ctx, request, printer)
	if err != nil {
		return err
	}
	kept := ""
	if w, ok := p.Workspaces.Find(t.Workspace); ok {
		kept = w.Dir()
	}
	printer.Summary(t, kept)
	if code := exitCode(t); code != 0 {
		return exitError{errReported, code}
	}
	return nil
}

// runToEnd works the queue until a request's task has ended. An interruption
// stops the task like any other stop, so that GitHub shows it too.
func (p *parts) runToEnd(interrupt context.Context, request task.Request, printer *progress.Printer) (*task.Task, error) {
	ctx, finish := context.WithCancel(context.WithoutCancel(interrupt))
	defer finish()
	receipt, err := p.runner.Submit(ctx, request)
	if err != nil {
		return nil, err
	}
	all := pool.New().WithContext(ctx).WithCancelOnError()
	all.Go(func(ctx context.Context) error { return p.work(ctx) })
	all.Go(func(ctx context.Context) error {
		defer finish()
		return p.runner.Follow(ctx, receipt.TaskID, 0, printer.See)
	})
	all.Go(func(ctx context.Context) (err error) {
		select {
		case <-interrupt.Done():
			_, err = p.runner.Stop(ctx, task.Selector{ID: receipt.TaskID}, "It was interrupted.")
		case <-ctx.Done():
		}
		return err
	})
	if err := all.Wait(); err != nil {
		return nil, err
	}
	return p.Store.Task(context.WithoutCancel(ctx), receipt.TaskID)
}

// resolver returns what every front door that takes task files makes requests with.
func (p *parts) resolver() taskfile.Resolver {
	return taskfile.Resolver{Library: p.config.Library, GitHub: p.GitHub}
}
