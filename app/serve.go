package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/app/api"
	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/app/onboard"
	"github.com/moltenhub-app/moltenhub/app/resident"
	"github.com/moltenhub-app/moltenhub/handlers"
	"github.com/moltenhub-app/moltenhub/handlers/recovery"
	"github.com/moltenhub-app/moltenhub/runner/fleet"
	"github.com/moltenhub-app/moltenhub/runner/queue"
)

const (
	inboxWorkers = 16
	// keepDeliveries outlasts the seven days in which GitHub can redeliver.
	keepDeliveries = 8 * 24 * time.Hour
	recoverEvery   = 2 * time.Minute
	relistEvery    = time.Hour

	adminTokenFile = "admin-token"
)

type serveCommand struct {
	Config string `help:"The settings file. Default: $$MOLTENHUB_CONFIG, else ./config.yml." placeholder:"FILE"`
}

func (c *serveCommand) Run(ctx context.Context) error {
	cfg, err := c.load(ctx)
	if err != nil {
		return err
	}
	ctx = withLogger(ctx, cfg.LogLevel)
	door, err := listen(ctx, cfg, true)
	if err != nil {
		return err
	}
	// The parts outlive the listeners, so that no request finds them closed.
	var p *parts
	defer func() {
		if p != nil {
			p.Close()
		}
	}()
	return door.serveUntil(ctx, func(ctx context.Context) (err error) {
		if !cfg.HasApp() {
			if err := firstStart(ctx, cfg, door); err != nil || ctx.Err() != nil {
				return err
			}
			if cfg, err = c.load(ctx); err != nil {
				return err
			}
		}
		if p, err = assemble(ctx, cfg, cfg.DataDir); err != nil {
			return err
		}
		return p.serve(ctx, door, annex{})
	})
}

func (c *serveCommand) load(ctx context.Context) (config.Config, error) {
	cfg, err := loadConfig(c.Config)
	if err == nil && cfg.DatabaseURL != "" {
		err = join(ctx, &cfg)
	}
	if err != nil || cfg.AdminToken != "" {
		return cfg, err
	}
	if cfg.AdminToken, err = storedAdminToken(cfg.DataDir); err != nil {
		return cfg, exitError{err, exitWorkspace}
	}
	return cfg, nil
}

// firstStart serves only the set-up page, until that has registered an App or ctx ends.
func firstStart(ctx context.Context, cfg config.Config, door *door) error {
	if cfg.GitHub.App.WebhookSecret != "" { // it would win over the new App's
		return exitError{errors.New("a webhook secret is set, but no GitHub App: also set the App's ID and private key, or unset the secret to use the set-up page"), exitConfig}
	}
	// What would keep the whole server from starting is found before an App is made.
	p, err := assemble(ctx, cfg, cfg.DataDir)
	if err != nil {
		return err
	}
	defer p.Close()
	// A login wakes tasks, which needs the queue, though nothing works it yet.
	if err := p.openQueue(nil, 0); err != nil {
		return err
	}
	gate, err := p.gate()
	if err != nil {
		return exitError{err, exitConfig}
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	setup := p.setupRoutes(ctx, func() {
		door.hold()
		end()
	})
	home := auth.Route{Pattern: "GET /{$}", Handle: auth.Plain(http.RedirectHandler(onboard.Path, http.StatusSeeOther))}
	hook := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "this server has no GitHub App yet", http.StatusServiceUnavailable)
	})
	door.open(ctx, hook, gate.Handler(slices.Concat(api.Health(p.db.Ping), setup, p.loginRoutes(ctx), []auth.Route{home})...))
	// The log never holds a secret, so the link goes to standard output.
	fmt.Printf("To set moltenhub up, open:\n\n    %s%s?token=%s\n\n", cmp.Or(cfg.DashboardURL(), door.localURL()), onboard.Path, url.QueryEscape(cfg.AdminToken))
	p.follow(ctx, p.setup.CatchUp)
	return nil
}

func (p *parts) setupRoutes(ctx context.Context, registered func()) []auth.Route {
	opts := onboard.Options{Patient: p.patient(), DB: p.db, Fleet: fleet.New(p.db), Getenv: os.Getenv, Registered: registered}
	opts.UseKey = func(variable, key string) {
		p.Secrets.Add(key)
		p.Gateway.SetKey(variable, key)
	}
	if p.config.HasApp() {
		opts.App = p.GitHub
	}
	p.setup = onboard.New(ctx, opts)
	return p.setup.Routes()
}

// annex is what a command runs beside the server. An error from run ends both.
type annex struct {
	lanes map[queue.Lane]queue.LaneConfig
	run   func(context.Context) error
}

// serve runs the whole server until ctx ends.
func (p *parts) serve(ctx context.Context, door *door, more annex) error {
	cfg := p.config
	if !cfg.HasApp() {
		cfg.GitHub.App.WebhookSecret = rand.Text() // nobody knows it, so every webhook is refused
	}
	ctx, cancel := context.WithCancel(ctx)
	var chores conc.WaitGroup
	defer chores.Wait()
	defer cancel()

	keeper := &fleet.Keeper{DB: p.db, Store: p.Store, GitHub: p.GitHub, Runner: p.runner, Accounts: cfg.Accounts}
	hooks, err := handlers.New(handlers.Options{
		Secret: cfg.GitHub.App.WebhookSecret, DB: p.db, GitHub: p.GitHub, Runner: p.runner, Fleet: keeper,
		Accounts: cfg.Accounts, Teams: cfg.Limits.Teams, Library: cfg.Library,
	})
	if err != nil {
		return exitError{err, exitConfig}
	}
	node := p.node()
	lanes := node.lanes(hooks)
	maps.Copy(lanes, more.lanes)
	if err := p.openQueue(lanes, cfg.Server.ShutdownGrace); err != nil {
		return err
	}
	if cfg.HasApp() {
		missed, err := recovery.New(ctx, recovery.Options{
			App: cfg.GitHub.App.IntegrationID, DB: p.db, GitHub: p.GitHub, Door: hooks.Missed(p.queue), Resync: keeper.SyncAll,
		})
		if err != nil {
			return err
		}
		chores.Go(func() { node.repeatInTurn(ctx, "recover missed deliveries", recoverEvery, missed.Pass) })
		chores.Go(func() { node.repeatInTurn(ctx, "list the repositories", relistEvery, keeper.SyncAll) })
	}
	registered := func() { zerolog.Ctx(ctx).Warn().Msg("the new App will be used after a restart") }
	front, err := p.front(ctx, hooks, p.setupRoutes(ctx, registered)...)
	if err != nil {
		return err
	}
	door.open(ctx, front.metrics.Measure(node.hook(hooks)), front)
	p.warnUnready(ctx)

	chores.Go(func() { node.attend(ctx) })
	chores.Go(func() { resident.TrimAfterStart(ctx) })
	chores.Go(func() { p.watchReviews(ctx) })
	var ended error
	if more.run != nil {
		chores.Go(func() {
			if ended = more.run(ctx); ended != nil {
				cancel()
			}
		})
	}
	err = p.work(ctx, func(ctx context.Context) error { return hooks.Prune(ctx, time.Now().Add(-keepDeliveries)) })
	cancel()
	chores.Wait()
	return cmp.Or(ended, err)
}

// repeat does a chore at once and after every pause, or sooner if it failed.
func repeat(ctx context.Context, name string, pause time.Duration, chore func(context.Context) error) {
	const afterFailure = 2 * time.Minute
	for ctx.Err() == nil {
		wait := pause
		if err := chore(ctx); err != nil && ctx.Err() == nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("could not " + name)
			wait = min(pause, afterFailure)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

// storedAdminToken returns the token in the data directory, making one on first start.
func storedAdminToken(dataDir string) (string, error) {
	file := filepath.Join(dataDir, adminTokenFile)
	stored, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("read the admin token: %w", err)
	}
	if token := strings.TrimSpace(string(stored)); token != "" {
		return token, nil
	}
	token := rand.Text()
	if err := errors.Join(os.MkdirAll(dataDir, 0o700), os.WriteFile(file, []byte(token+"\n"), 0o600)); err != nil {
		return "", fmt.Errorf("store the admin token: %w", err)
	}
	return token, nil
}
