package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/rs/zerolog"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/app/doctor"
	"github.com/moltenhub-app/moltenhub/app/onboard"
	"github.com/moltenhub-app/moltenhub/runner/login"
	"github.com/moltenhub-app/moltenhub/runner/setup"
	"github.com/moltenhub-app/moltenhub/runner/site"
	"github.com/moltenhub-app/moltenhub/runner/task"
)

type doctorCommand struct {
	Config string `help:"The settings file. Default: $$MOLTENHUB_CONFIG, else ./config.yml." placeholder:"FILE"`
	Live   bool   `help:"Also make one real model call."`
	Repo   string `help:"Also run this repository's set-up and tests, with no model." placeholder:"OWNER/NAME"`
	Cold   bool   `help:"With --repo, delete the repository's caches first."`
}

// Validate is called by kong.
func (c *doctorCommand) Validate() error {
	owner, name, _ := strings.Cut(c.Repo, "/")
	switch {
	case c.Repo == "" && c.Cold:
		return errors.New("--cold needs --repo")
	case c.Repo != "" && (owner == "" || name == "" || strings.ContainsAny(owner+name, "/:?# ")):
		return fmt.Errorf("--repo is %q; it must be OWNER/NAME", c.Repo)
	}
	return nil
}

func (c *doctorCommand) Run(ctx context.Context) error {
	cfg, err := config.Load(c.Config)
	if err == nil {
		err = cfg.FillFromDatabase(ctx, nil)
	}
	if err != nil {
		fmt.Println(doctor.Result{Name: "settings", State: doctor.Fail, Detail: err.Error()})
		return exitError{errReported, exitConfig}
	}
	p := patient(cfg)
	if c.Repo != "" {
		p.Try = func(ctx context.Context, log setup.Transcript) (site.Trial, error) { return c.try(ctx, cfg, log) }
	}
	var failed error
	for result := range doctor.Examine(ctx, p, c.Live) {
		fmt.Println(result)
		if result.State == doctor.Fail {
			failed = errReported
		}
	}
	return failed
}

func patient(cfg config.Config) doctor.Patient {
	return doctor.Patient{Config: cfg, Sandbox: newSandbox, Gateway: newGateway, GitHub: newGitHub, Login: serversLogin, LoginStatus: loginStatus, Progress: os.Stderr}
}

// try has a database of its own, so that it can run beside a server, whose
// mirrors and caches it shares.
func (c *doctorCommand) try(ctx context.Context, cfg config.Config, log setup.Transcript) (site.Trial, error) {
	cfg.DatabaseURL = ""
	p, err := assemble(ctx, cfg, scratchDatabase)
	if err != nil {
		return site.Trial{}, err
	}
	defer p.Close()
	if p.GitHub == nil {
		return site.Trial{}, errors.New("--repo needs the App's credentials or GH_TOKEN")
	}
	repo, found, err := p.GitHub.Locate(ctx, strings.TrimSuffix(cfg.GitHub.WebURL, "/")+"/"+c.Repo)
	if err == nil && !found {
		err = fmt.Errorf("%s is not a repository on %s", c.Repo, cfg.GitHub.WebURL)
	}
	if err != nil {
		return site.Trial{}, err
	}
	return p.runner.Try(ctx, task.Location{GitHub: repo}, c.Cold, log)
}

// ready returns what keeps a harness from answering, without calling it. Empty
// arguments stand for the default harness and its usual executable.
func (p *parts) ready(ctx context.Context, harness, command string) error {
	harness = cmp.Or(harness, p.config.Harnesses()[0])
	if err := p.Agent.Installed(harness, command); err != nil {
		return exitError{err, exitMissingTool}
	}
	status, err := p.Login.Status(ctx)
	if err != nil {
		return err
	}
	if _, err := doctor.Credential(p.config, status, harness); err != nil {
		return exitError{err, exitAuth}
	}
	return nil
}

// warnUnready logs why the tasks of a server with these settings would not run.
func (p *parts) warnUnready(ctx context.Context) {
	for _, harness := range p.config.Harnesses() {
		if err := p.ready(ctx, harness, ""); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msgf("tasks that use %s cannot run yet; see %s", harness, onboard.Path)
		}
	}
}

// patient is for an examination from inside the server, which has the database.
func (p *parts) patient() doctor.Patient {
	examined := patient(p.config)
	examined.Login = func(context.Context, config.Config) (*login.Keeper, func(), error) { return p.Login, func() {}, nil }
	examined.LoginStatus = func(ctx context.Context, _ config.Config) (login.Status, error) { return p.Login.Status(ctx) }
	return examined
}
