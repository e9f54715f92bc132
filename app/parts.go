package app

import (
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"
	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/app/onboard"
	"github.com/moltenhub-app/moltenhub/runner"
	"github.com/moltenhub-app/moltenhub/runner/agent"
	"github.com/moltenhub-app/moltenhub/runner/cache"
	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/queue"
	"github.com/moltenhub-app/moltenhub/runner/secrets"
	"github.com/moltenhub-app/moltenhub/runner/store"
	"github.com/moltenhub-app/moltenhub/runner/workspace"
	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

const sweepEvery = 10 * time.Minute

// parts are the runner and what it is made of.
type parts struct {
	runner.Options
	config config.Config
	db     *database.DB
	runner *runner.Runner
	queue  *queue.Queue
	setup  onboard.Page

	releaseLogin func() // nil unless the login is in another database
}

func loadConfig(file string) (config.Config, error) {
	cfg, err := config.Load(file)
	if err != nil {
		return cfg, exitError{err, exitConfig}
	}
	return cfg, nil
}

func newSandbox(cfg config.Config) (*sandbox.Sandbox, error) {
	hidden := []string{cfg.DataDir}
	if cfg.File != "" {
		hidden = append(hidden, cfg.File)
	}
	if cfg.Workspaces.PreferredBase != "" {
		hidden = append(hidden, cfg.Workspaces.PreferredBase)
	}
	return sandbox.New(sandbox.Options{Path: os.Getenv("PATH"), Home: os.Getenv("HOME"), Hidden: hidden, Docker: cfg.Sandbox.Engine(cfg.DataDir)})
}

func newGateway(cfg config.Config) (*gateway.Gateway, error) {
	return gateway.New(gateway.Options{OpenAI: cfg.OpenAI, Anthropic: cfg.Anthropic, Augment: cfg.Augment, Network: cfg.Network, Getenv: os.Getenv})
}

// newGitHub returns a client for the App, else for the user's token, else nil.
func newGitHub(cfg config.Config) (*github.Client, error) {
	switch {
	case cfg.HasApp():
		return github.NewApp(cfg.GitHub)
	case cfg.GitHubToken != "":
		return github.NewWithToken(cfg.GitHub, cfg.GitHubToken)
	}
	return nil, nil
}

// scratchDatabase, in the place of a directory, asks for a database that ends with the process.
const scratchDatabase = ""

// assemble builds a runner on the configured database or, if there is none, on
// an SQLite database in dbDir. Close releases it.
func assemble(ctx context.Context, cfg config.Config, dbDir string) (_ *parts, err error) {
	p := &parts{config: cfg, Options: runner.Options{
		Config: cfg.Tasks, Defaults: cfg.Defaults, Ceilings: cfg.Ceilings, PublicURL: cfg.DashboardURL(),
		Limits: cfg.Limits, Tiers: cfg.Sandbox, Assets: cfg.Assets, Prices: cfg.Prices, Secrets: secrets.New(cfg.Secrets()...),
	}}
	if _, err := workspace.CheckGit(ctx); err != nil {
		return nil, exitError{err, exitMissingTool}
	}
	if p.Sandbox, err = newSandbox(cfg); err != nil {
		return nil, exitError{err, exitMissingTool}
	}
	if p.Agent, err = agent.New(cfg.Agent, p.Sandbox); err != nil {
		return nil, exitError{err, exitConfig}
	}
	if p.Gateway, err = newGateway(cfg); err != nil {
		return nil, exitError{err, exitConfig}
	}
	if p.GitHub, err = newGitHub(cfg); err != nil {
		return nil, exitError{err, exitConfig}
	}
	if dbDir == scratchDatabase {
		p.db, err = database.OpenScratch(ctx)
	} else {
		p.db, err = database.Open(ctx, cfg.DatabaseURL, dbDir)
	}
	if err != nil {
		return nil, exitError{err, exitWorkspace}
	}
	p.Workspaces, err = workspace.New(workspace.Options{
		DataDir: cfg.DataDir, PreferredBase: cfg.Workspaces.PreferredBase, Keep: cfg.Workspaces.Keep, Sandbox: p.Sandbox,
		Guest: cfg.Workspaces.Guest,
	})
	if err != nil {
		p.db.Close()
		return nil, exitError{err, exitWorkspace}
	}
	p.Store, p.Caches = store.New(p.db), cache.Dir(filepath.Join(cfg.DataDir, "caches"))
	if err := p.openLogin(ctx, dbDir); err != nil {
		p.Close()
		return nil, err
	}
	p.runner = runner.New(p.Options)
	return p, nil
}

// openQueue builds the queue from the runner's lanes and the front doors'.
func (p *parts) openQueue(more map[queue.Lane]queue.LaneConfig, grace time.Duration) (err error) {
	lanes := p.runner.Lanes()
	maps.Copy(lanes, more)
	if p.queue, err = queue.New(p.db, queue.Options{Lanes: lanes, Grace: grace}); err != nil {
		return err
	}
	p.runner.Attach(p.queue)
	return nil
}

// work runs the queue, and the sweeps beside it, until ctx ends.
func (p *parts) work(ctx context.Context, sweeps ...func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	var background conc.WaitGroup
	defer background.Wait()
	defer cancel()
	background.Go(func() {
		for {
			for _, sweep := range append(sweeps, p.Sandbox.Sweep, p.runner.Sweep) {
				if err := sweep(ctx); err != nil && ctx.Err() == nil {
					zerolog.Ctx(ctx).Warn().Err(err).Msg("a sweep failed")
				}
			}
			select {
			case <-time.After(sweepEvery):
			case <-ctx.Done():
				return
			}
		}
	})
	return p.queue.Run(ctx)
}

// Close releases the workspaces and the database.
func (p *parts) Close() {
	if p.releaseLogin != nil {
		p.releaseLogin()
	}
	p.Workspaces.Close()
	p.db.Close()
}

// withLogger returns ctx with a logger on standard error: JSON for a machine,
// plain lines for a terminal.
func withLogger(ctx context.Context, level string) context.Context {
	var out io.Writer = os.Stderr
	if isatty.IsTerminal(os.Stderr.Fd()) {
		out = zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: time.TimeOnly}
	}
	parsed, _ := zerolog.ParseLevel(level) // the settings have been checked
	return zerolog.New(out).Level(parsed).With().Timestamp().Logger().WithContext(ctx)
}
