// Package doctor checks that a server could work on this host, and says what
// to do where it could not.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/runner/agent"
	"github.com/moltenhub-app/moltenhub/runner/database"
	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/github"
	"github.com/moltenhub-app/moltenhub/runner/login"
	"github.com/moltenhub-app/moltenhub/runner/setup"
	"github.com/moltenhub-app/moltenhub/runner/site"
	"github.com/moltenhub-app/moltenhub/runner/workspace"
	"github.com/moltenhub-app/moltenhub/sandbox"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway"
)

// Patient is the settings, and the way in which the server makes its parts of them.
type Patient struct {
	Config  config.Config
	Sandbox func(config.Config) (*sandbox.Sandbox, error)
	Gateway func(config.Config) (*gateway.Gateway, error)
	Login   func(context.Context, config.Config) (_ *login.Keeper, release func(), _ error)
	GitHub  func(config.Config) (*github.Client, error)

	// LoginStatus works even while a server has the database, which Login does not.
	LoginStatus func(context.Context, config.Config) (login.Status, error)

	// Try, if set, runs a repository's set-up and tests. Its commands are shown on Progress.
	Try      func(context.Context, setup.Transcript) (site.Trial, error)
	Progress io.Writer
}

// State is how a check came out.
type State string

// The states. A warning does not keep tasks from running.
const (
	OK   State = "ok"
	Warn State = "warn"
	Fail State = "FAIL"
)

// Result is the outcome of one check.
type Result struct {
	Name   string
	State  State
	Detail string
}

func (r Result) String() string { return fmt.Sprintf("%-4s  %-9s %s", r.State, r.Name, r.Detail) }

// Examine yields each result as it is known. With live it makes one model call.
func Examine(ctx context.Context, p Patient, live bool) iter.Seq[Result] {
	checks := []func(context.Context) []Result{p.settings, p.git, p.storage, p.sandbox, p.github}
	if p.Try != nil {
		checks = append(checks, p.repository)
	}
	if p.Try == nil || live { // a repository can be tried before there is a key
		checks = append(checks, p.agents)
	}
	if live {
		checks = append(checks, p.modelCall)
	}
	return func(yield func(Result) bool) {
		for _, check := range checks {
			for _, result := range check(ctx) {
				if !yield(result) {
					return
				}
			}
		}
	}
}

// outcome is the result of a check that passes with detail unless there is an error.
func outcome(name, detail string, err error) []Result {
	if err == nil {
		return []Result{{name, OK, detail}}
	}
	detail = err.Error()
	if f, ok := errors.AsType[*failure.Error](err); ok {
		detail += " " + f.Next
	}
	return []Result{{name, Fail, detail}}
}

func (p Patient) settings(context.Context) []Result {
	_, err := p.Gateway(p.Config)
	return outcome("settings", cmp.Or(p.Config.File, "defaults"), err)
}

func (Patient) git(ctx context.Context) []Result {
	version, err := workspace.CheckGit(ctx)
	return outcome("git", version, err)
}

// storage opens the database, unless a running server has it.
func (p Patient) storage(ctx context.Context) []Result {
	db, err := database.Open(ctx, p.Config.DatabaseURL, p.Config.DataDir)
	if errors.Is(err, database.ErrInUse) {
		return outcome("storage", p.Config.DataDir+", in use by a server", nil)
	}
	if err == nil {
		err = db.Close()
	}
	return outcome("storage", p.Config.DataDir, err)
}

func (p Patient) sandbox(ctx context.Context) []Result {
	box, err := p.Sandbox(p.Config)
	if err == nil {
		_, err = agent.New(p.Config.Agent, box)
	}
	if err == nil {
		err = os.MkdirAll(p.Config.DataDir, 0o700)
	}
	if err != nil {
		return outcome("sandbox", "", err)
	}
	findings, err := box.Probe(ctx, p.Config.DataDir)
	if err != nil {
		return outcome("sandbox", "", err)
	}
	var results []Result
	for _, finding := range findings {
		if finding.Held {
			results = append(results, Result{"sandbox", OK, "a command " + finding.Check})
		} else {
			results = append(results, Result{"sandbox", Fail, fmt.Sprintf("it is not true that a command %s: %s", finding.Check, finding.Detail)})
		}
	}
	return append(results, p.tiers(ctx, box)...)
}

func (p Patient) github(ctx context.Context) []Result {
	client, err := p.GitHub(p.Config)
	if err == nil && client == nil {
		return []Result{{"github", Warn, "no App and no GH_TOKEN: `serve` shows its set-up page, and `run` only pushes a branch"}}
	}
	if err == nil && p.Config.HasApp() && p.Config.GitHub.App.WebhookSecret == "" {
		err = errors.New("github.app.webhook_secret is empty, so anyone could send commands")
	}
	if err != nil {
		return outcome("github", "", err)
	}
	diagnosis, err := client.Check(ctx)
	missing := slices.Clone(diagnosis.MissingPermissions)
	for _, event := range diagnosis.MissingEvents {
		missing = append(missing, "the "+event+" event")
	}
	if err == nil && len(missing) > 0 {
		err = fmt.Errorf("the App lacks %s; add them in its settings on GitHub", strings.Join(missing, ", "))
	}
	return outcome("github", "acting as "+diagnosis.Identity.Login, err)
}

// modelCall has the real agent answer one prompt, through the jail and the gateway.
func (p Patient) modelCall(ctx context.Context) []Result {
	usage, err := p.converse(ctx)
	return outcome("model", fmt.Sprintf("it answered, using %d tokens", usage.Total()), err)
}

func (p Patient) converse(ctx context.Context) (gateway.Usage, error) {
	box, err := p.Sandbox(p.Config)
	if err != nil {
		return gateway.Usage{}, err
	}
	speaker, err := agent.New(p.Config.Agent, box)
	if err != nil {
		return gateway.Usage{}, err
	}
	way, err := p.Gateway(p.Config)
	if err != nil {
		return gateway.Usage{}, err
	}
	if keeper, release, err := p.Login(ctx, p.Config); err == nil {
		defer release()
		way.SetLogin(keeper)
	} else if status, _ := p.LoginStatus(ctx, p.Config); status.SignedIn && p.Config.Harnesses()[0] == agent.Codex {
		return gateway.Usage{}, fmt.Errorf("use the Codex login: %w; stop the server for this check", err)
	}
	spaces, err := workspace.New(workspace.Options{DataDir: p.Config.DataDir, Sandbox: box})
	if err != nil {
		return gateway.Usage{}, err
	}
	defer spaces.Close()
	w, err := spaces.Create(ctx, fmt.Sprint("doctor-", os.Getpid()))
	if err != nil {
		return gateway.Usage{}, err
	}
	defer w.Discard()

	meter := new(oneCall)
	session := way.Open(gateway.Grant{Meter: meter})
	_, err = speaker.Run(ctx, agent.Job{
		Jail: w.Jail(), HostIO: w.HostIO(), JailIO: workspace.JailIO, Gateway: session,
		Harness: p.Config.Harnesses()[0], Model: p.Config.Defaults.Agent.Model,
		Prompt: "Reply with the one word: ready. Run no command.",
	})
	session.Close()
	return meter.usage, err
}

// oneCall is a meter that pays for a single answer.
type oneCall struct {
	mu    sync.Mutex
	usage gateway.Usage
}

func (m *oneCall) Admit(context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.usage.Total() > 0 {
		return errors.New("the model did not answer in one call")
	}
	return nil
}

func (m *oneCall) Record(_ context.Context, _ string, u gateway.Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.usage = u
}
