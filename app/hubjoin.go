package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/sourcegraph/conc"

	"github.com/moltenhub-app/moltenhub/app/hub"
	"github.com/moltenhub-app/moltenhub/app/hub/client"
	"github.com/moltenhub-app/moltenhub/app/hub/initfile"
	"github.com/moltenhub-app/moltenhub/app/taskfile"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/queue"
	"github.com/moltenhub-app/moltenhub/runner/task"
	"github.com/moltenhub-app/moltenhub/runner/vault"
)

var errNoGitHub = failure.New(failure.Credentials, "This server has no GitHub credentials.", "Its operator must set `GH_TOKEN` or set up the App.")

// tick prints a line of the start-up checklist.
func (p *parts) tick(item, found string, err error) {
	mark := "ok"
	if err != nil {
		mark, found = "warn", err.Error()
	}
	fmt.Printf("%-5s %-10s %s\n", mark, item, p.Secrets.Redact(found))
}

// joinHub goes through the start-up checklist, and returns the hub's door. If
// the server is to run local-only, that is empty.
func (p *parts) joinHub(ctx context.Context, file initfile.File, door *door) (annex, error) {
	p.checkHost(ctx, door)
	sealer, err := vault.New(p.config.Logins.SecretKey, p.config.DataDir)
	if err != nil {
		return annex{}, exitError{err, exitConfig}
	}
	agent, err := hub.Login{Hub: file.Hub, DB: p.db, Vault: sealer, Hide: p.Secrets.Add}.Connect(ctx)
	switch {
	case errors.Is(err, hub.ErrNoToken), errors.Is(err, client.ErrRejected):
		if door.pages {
			p.tick("hub", "", fmt.Errorf("running local-only: %w", err))
		}
		return annex{}, withoutHub(err, door)
	case errors.Is(err, vault.ErrWrongKey):
		return annex{}, exitError{err, exitConfig}
	case err != nil:
		return annex{}, exitError{err, exitMissingTool}
	}
	p.tick("hub", file.BaseURL+" answers, and accepts the token", nil)
	p.tick("hub health", "well", agent.Health(ctx))
	profile := client.Profile{
		Handle: file.Handle, DisplayName: file.Profile.DisplayName, Emoji: file.Profile.Emoji, Text: file.Profile.Text, Harness: p.config.Harnesses()[0],
	}
	for _, named := range p.config.Library.All() {
		profile.Library = append(profile.Library, named.Name)
	}
	p.tick("skills", fmt.Sprintf("registered, with %d library tasks", len(profile.Library)), agent.Register(ctx, profile))

	front := hub.New(hub.Options{
		Client: agent, Session: file.SessionKey, PullWait: file.PullWait(), GitHubURL: strings.TrimRight(p.config.GitHub.WebURL, "/"),
		DB: p.db, Store: p.Store, Runner: p.runner, Resolve: p.resolveForHub, Redact: p.Secrets.Redact, ExitCode: exitCode, RefusalCode: refusalCode,
	})
	return annex{
		lanes: map[queue.Lane]queue.LaneConfig{hub.Lane: {Workers: 1, Work: front.Work}},
		run:   func(ctx context.Context) error { return p.runHub(ctx, front, door) },
	}, nil
}

func (p *parts) checkHost(ctx context.Context, door *door) {
	p.tick("tools", "git and the sandbox are installed", nil)
	if p.GitHub == nil {
		p.tick("github", "", errors.New("no credentials: set GH_TOKEN, or set up the App"))
	} else {
		identity, err := p.GitHub.Identity(ctx)
		p.tick("github", "acting as "+identity.Login, err)
	}
	for _, harness := range p.config.Harnesses() {
		p.tick("agent", harness+" is installed and has a credential", p.ready(ctx, harness, ""))
	}
	if door.pages {
		p.tick("dashboard", door.localURL(), nil)
	} else {
		p.tick("dashboard", "off", nil)
	}
}

func (p *parts) runHub(ctx context.Context, front *hub.Door, door *door) error {
	ctx, cancel := context.WithCancel(ctx)
	var chores conc.WaitGroup
	defer chores.Wait()
	defer cancel()
	chores.Go(func() {
		repeat(ctx, "forget the hub's old requests", time.Hour, func(ctx context.Context) error {
			return front.Prune(ctx, time.Now().Add(-p.config.Tasks.Retention))
		})
	})
	err := front.Run(ctx, p.queue)
	if !errors.Is(err, client.ErrRejected) {
		return err
	}
	if door.pages {
		zerolog.Ctx(ctx).Error().Err(err).Msg("the hub rejected the token; running local-only")
	}
	return withoutHub(err, door)
}

// withoutHub returns the error that ends a server which has no dashboard either.
func withoutHub(cause error, door *door) error {
	if door.pages {
		return nil
	}
	code := exitConfig
	if errors.Is(cause, client.ErrRejected) {
		code = exitAuth
	}
	return exitError{fmt.Errorf("neither a hub nor a dashboard: %w, and --ui-listen is empty; set MOLTEN_HUB_TOKEN to a new token", cause), code}
}

func (p *parts) resolveForHub(ctx context.Context, file taskfile.File, caller taskfile.Caller) (task.Request, error) {
	if p.GitHub == nil {
		return task.Request{}, errNoGitHub
	}
	caller.Admit = p.admitAccount
	return p.resolver().Request(ctx, file, caller)
}

// admitAccount keeps a request to the accounts that may use this server.
// Anyone can install a public App.
func (p *parts) admitAccount(ctx context.Context, repo task.Repo, lookup error) error {
	if lookup != nil || !p.config.HasApp() {
		return lookup
	}
	app, err := p.GitHub.Identity(ctx)
	if err != nil {
		return err
	}
	accounts := append([]string{app.Owner}, p.config.Accounts...)
	if !slices.ContainsFunc(accounts, func(account string) bool { return strings.EqualFold(account, repo.Owner) }) {
		return failure.New(failure.User, repo.Owner+" may not use this server.", "Its operator can add it to `accounts`.")
	}
	return nil
}
