package app

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/moltenhub-app/moltenhub/app/auth"
	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/app/subscription"
	"github.com/moltenhub-app/moltenhub/app/textfile"
	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/login"
	"github.com/moltenhub-app/moltenhub/runner/vault"
)

const maxAuthFile = 1 << 20

type loginCommand struct {
	Config string `help:"The settings file. Default: $$MOLTENHUB_CONFIG, else ./config.yml." placeholder:"FILE"`
	From   string `help:"Where Codex is signed in. Default: $$CODEX_HOME, else ~/.codex." placeholder:"DIR"`
}

func (c *loginCommand) Run(ctx context.Context) error {
	cfg, err := loadConfig(c.Config)
	if err != nil {
		return err
	}
	// A login that is sealed with another key than the nodes' is of no use to them.
	if err := cfg.FillFromDatabase(ctx, nil); err != nil {
		return exitError{err, exitConfig}
	}
	file := filepath.Join(cmp.Or(c.From, os.Getenv("CODEX_HOME"), filepath.Join(os.Getenv("HOME"), ".codex")), "auth.json")
	data, err := textfile.Read(file, maxAuthFile)
	if err != nil {
		return exitError{fmt.Errorf("%w; run `codex login` first, or sign in on the dashboard", err), exitAuth}
	}
	tokens, err := login.ParseAuthFile(data)
	if err != nil {
		return exitError{fmt.Errorf("%s: %w", file, err), exitAuth}
	}
	keeper, release, err := serversLogin(ctx, cfg)
	if errors.Is(err, database.ErrInUse) {
		_, err = askServer(ctx, cfg, http.MethodPut, data)
	} else if err == nil {
		defer release()
		err = keeper.Save(ctx, tokens)
	}
	if err != nil {
		return err
	}
	fmt.Printf("Imported the login from %s.\nThat copy goes stale when moltenhub first renews the login, and using it before then can end moltenhub's.\n"+
		"Run `codex login` there to give Codex a login of its own.\n", file)
	return nil
}

// askServer uses the login's API on the running server, which has the database to itself.
func askServer(ctx context.Context, cfg config.Config, method string, body []byte) (status login.Status, err error) {
	if cfg.AdminToken == "" {
		if cfg.AdminToken, err = storedAdminToken(cfg.DataDir); err != nil {
			return status, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	address := cmp.Or(cfg.DashboardListen(), cfg.Server.Listen())
	request, err := http.NewRequestWithContext(ctx, method, "http://"+address+subscription.APIPath, bytes.NewReader(body))
	if err != nil {
		return status, err
	}
	request.Header.Set("Authorization", "Bearer "+cfg.AdminToken)
	response, err := new(http.Transport).RoundTrip(request) // through no proxy
	if err != nil {
		return status, fmt.Errorf("another moltenhub has the database, and does not answer at %s: %w", address, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 500))
		return status, fmt.Errorf("the running server refused: %s", bytes.TrimSpace(reason))
	}
	err = json.NewDecoder(response.Body).Decode(&status)
	return status, err
}

func loginStatus(ctx context.Context, cfg config.Config) (login.Status, error) {
	keeper, release, err := serversLogin(ctx, cfg)
	if errors.Is(err, database.ErrInUse) {
		return askServer(ctx, cfg, http.MethodGet, nil)
	} else if err != nil {
		return login.Status{}, err
	}
	defer release()
	return keeper.Status(ctx)
}

func loginIn(db *database.DB, cfg config.Config) (*login.Keeper, error) {
	v, err := vault.New(cfg.Logins.SecretKey, cfg.DataDir)
	if err != nil {
		return nil, exitError{err, exitConfig}
	}
	return login.New(cfg.Logins.Config, db, v), nil
}

// serversLogin opens the server's database for the login in it.
func serversLogin(ctx context.Context, cfg config.Config) (_ *login.Keeper, release func(), _ error) {
	db, err := database.Open(ctx, cfg.Logins.DatabaseURL, cfg.DataDir)
	if err != nil {
		return nil, nil, err
	}
	keeper, err := loginIn(db, cfg)
	if err != nil {
		db.Close()
		return nil, nil, err
	}
	return keeper, func() { db.Close() }, nil
}

// openLogin gives the parts their login. A command with a database of its own,
// and no key for Codex, borrows the server's login if it can have it.
func (p *parts) openLogin(ctx context.Context, dbDir string) (err error) {
	if p.Login, err = loginIn(p.db, p.config); err != nil {
		return err
	}
	if dbDir != p.config.DataDir && p.config.OpenAI.APIKey == "" {
		keeper, release, err := serversLogin(ctx, p.config)
		if err == nil {
			var status login.Status
			if status, err = keeper.Status(ctx); status.SignedIn {
				p.Login, p.releaseLogin = keeper, release
			} else {
				release()
			}
		}
		if err != nil && !errors.Is(err, database.ErrInUse) {
			return exitError{err, exitWorkspace}
		}
	}
	p.Gateway.SetLogin(p.Login)
	return nil
}

func (p *parts) loginRoutes(ctx context.Context) []auth.Route {
	return subscription.Routes(ctx, p.Login, p.runner)
}
