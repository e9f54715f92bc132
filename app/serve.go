package app

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/sourcegraph/conc/pool"

	"github.com/moltenhub-app/moltenhub/handlers"
	"github.com/moltenhub-app/moltenhub/runner/queue"
)

const (
	inboxWorkers = 16
	// keepDeliveries outlasts the seven days in which GitHub can redeliver.
	keepDeliveries = 8 * 24 * time.Hour
)

type serveCommand struct {
	Config string `help:"The settings file. Default: $$MOLTENHUB_CONFIG, else ./config.yml." placeholder:"FILE"`
}

func (c *serveCommand) Run(ctx context.Context) error {
	cfg, err := loadConfig(c.Config)
	if err != nil {
		return err
	}
	ctx = withLogger(ctx, cfg.LogLevel)
	if !cfg.HasApp() {
		return exitError{errors.New("no GitHub App is configured: set github.app in the settings, or the GITHUB_APP_* variables"), exitConfig}
	}
	if cfg.AdminToken == "" {
		if cfg.AdminToken, err = storedAdminToken(cfg.DataDir); err != nil {
			return exitError{err, exitWorkspace}
		}
	}
	p, err := assemble(ctx, cfg, cfg.DataDir)
	if err != nil {
		return err
	}
	defer p.Close()
	hooks, err := handlers.New(handlers.Options{Secret: cfg.GitHub.App.WebhookSecret, DB: p.db, GitHub: p.GitHub, Runner: p.runner, Accounts: cfg.Accounts, Teams: cfg.Limits.Teams})
	if err != nil {
		return exitError{err, exitConfig}
	}
	if err := p.openQueue(map[queue.Lane]queue.LaneConfig{handlers.Lane: {Workers: inboxWorkers, Work: hooks.Work}}, cfg.Server.ShutdownGrace); err != nil {
		return err
	}

	front, err := p.front(ctx, hooks)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("POST /api/github/hook", hooks.Hook(p.queue))
	mux.Handle("/", front)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.Server.Listen())
	if err != nil {
		return exitError{fmt.Errorf("%w; change server.address or server.port", err), exitConfig}
	}
	zerolog.Ctx(ctx).Info().Str("address", listener.Addr().String()).Str("data_dir", cfg.DataDir).Msg("listening")
	if cfg.OpenAI.APIKey == "" {
		zerolog.Ctx(ctx).Warn().Msg("OPENAI_API_KEY is not set, so every task will fail")
	}
	return serveUntil(ctx, listener, mux, func(ctx context.Context) error {
		return p.work(ctx, func(ctx context.Context) error { return hooks.Prune(ctx, time.Now().Add(-keepDeliveries)) })
	})
}

// serveUntil serves HTTP for as long as work runs. That includes the grace
// period of a shutdown, because GitHub does not send a delivery twice.
func serveUntil(ctx context.Context, listener net.Listener, handler http.Handler, work func(context.Context) error) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
		BaseContext:       func(net.Listener) context.Context { return context.WithoutCancel(ctx) },
	}
	both := pool.New().WithContext(ctx).WithCancelOnError()
	both.Go(func(context.Context) error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	both.Go(func(ctx context.Context) error {
		err := work(ctx)
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		if server.Shutdown(last) != nil {
			server.Close()
		}
		return err
	})
	return both.Wait()
}

// storedAdminToken returns the token in the data directory, making one on first start.
func storedAdminToken(dataDir string) (string, error) {
	file := filepath.Join(dataDir, "admin-token")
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
