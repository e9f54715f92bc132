package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/app/hub/initfile"
	"github.com/moltenhub-app/moltenhub/app/textfile"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/augment"
	"github.com/moltenhub-app/moltenhub/sandbox/gateway/openai"
)

type hubCommand struct {
	Init        string  `help:"The hub's settings, as JSON." placeholder:"FILE" xor:"file"`
	Config      string  `help:"The same as --init or, for a .yml file, --settings." placeholder:"FILE" xor:"file"`
	Settings    string  `help:"The settings file. Default: $$MOLTENHUB_CONFIG, else ./config.yml." placeholder:"FILE"`
	Parallel    *int    `help:"How many tasks may be at work at once." placeholder:"N"`
	UIListen    *string `name:"ui-listen" help:"The dashboard's address; empty turns it off. Default: $$HARNESS_HUB_UI_LISTEN, else that of the settings." placeholder:"HOST:PORT"`
	UIAutomatic bool    `name:"ui-automatic" help:"Hide the form for new tasks."`
}

func (c *hubCommand) Run(ctx context.Context) error {
	if c.Parallel != nil && (*c.Parallel < 1 || *c.Parallel > 1000) {
		return exitError{errors.New("--parallel must be from 1 to 1000"), exitUsage}
	}
	cfg, file, err := c.load(ctx)
	if err != nil {
		return err
	}
	ctx = withLogger(ctx, cfg.LogLevel)
	door, err := listen(ctx, cfg, c.UIListen == nil || *c.UIListen != "")
	if err != nil {
		return err
	}
	p, err := assemble(ctx, cfg, cfg.DataDir)
	if err != nil {
		return err
	}
	defer p.Close()
	return door.serveUntil(ctx, func(ctx context.Context) error {
		more, err := p.joinHub(ctx, file, door)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // It was told to stop.
		} else if err != nil {
			return err
		}
		return p.serve(ctx, door, more)
	})
}

// load returns the settings. Flags win over variables, those over the hub's
// file, and that over the settings file.
func (c *hubCommand) load(ctx context.Context) (cfg config.Config, file initfile.File, err error) {
	path, settings := cmp.Or(c.Init, c.Config), c.Settings
	if slices.Contains([]string{".yml", ".yaml"}, strings.ToLower(filepath.Ext(c.Config))) {
		path, settings = "", cmp.Or(settings, c.Config)
	}
	if cfg, err = (&serveCommand{Config: settings}).load(ctx); err != nil {
		return cfg, file, err
	}
	if file, err = readInit(&cfg, path); err != nil {
		return cfg, file, exitError{err, exitConfig}
	}
	if err := c.placeUI(&cfg); err != nil {
		return cfg, file, exitError{err, exitUsage}
	}
	if c.Parallel != nil {
		cfg.Tasks.Parallel = *c.Parallel
	}
	if !cfg.HasApp() { // no webhook comes
		cfg.Tasks.Poll = min(cfg.Tasks.Poll, checksPoll)
	}
	cfg.Dashboard.Automatic = cfg.Dashboard.Automatic || c.UIAutomatic
	return cfg, file, nil
}

// readInit reads the hub's file, and gives the settings what it holds for them.
func readInit(cfg *config.Config, named string) (file initfile.File, err error) {
	var data []byte
	path := cmp.Or(named, os.Getenv("HARNESS_RUNTIME_CONFIG_PATH"))
	if path != "" {
		if data, err = textfile.Read(path, initfile.MaxSize); err != nil && (named != "" || !errors.Is(err, fs.ErrNotExist)) {
			return file, err
		}
	}
	if file, err = initfile.Parse(data, os.Getenv); data == nil {
		return file, err
	}
	if err == nil {
		err = cfg.Inherit(data)
	}
	if err != nil {
		return file, fmt.Errorf("%s: %w", path, err)
	}
	if variable("HARNESS_AGENT_HARNESS") == "" {
		cfg.Agent.Harness = cmp.Or(strings.ToLower(strings.TrimSpace(file.AgentHarness)), cfg.Agent.Harness)
	}
	if variable("HARNESS_AGENT_COMMAND") == "" && file.AgentCommand != file.AgentHarness {
		cfg.Agent.Command = cmp.Or(strings.TrimSpace(file.AgentCommand), cfg.Agent.Command)
	}
	cfg.LogLevel, cfg.GitHubToken = cmp.Or(file.LogLevel, cfg.LogLevel), cmp.Or(cfg.GitHubToken, file.GitHubToken)
	// The settings may hold a key from the set-up page, which gives way to the file's.
	cfg.OpenAI.APIKey = cmp.Or(variable(openai.KeyVariable), file.OpenAIKey, cfg.OpenAI.APIKey)
	cfg.Augment.APIKey = cmp.Or(variable(augment.SessionVariable), file.AugmentSession, cfg.Augment.APIKey)
	return file, nil
}

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// placeUI moves the port that serves the dashboard.
func (c *hubCommand) placeUI(cfg *config.Config) error {
	address := variable("HARNESS_HUB_UI_LISTEN")
	if c.UIListen != nil {
		address = *c.UIListen
	}
	if address == "" {
		return nil
	}
	host, digits, err := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(digits, 10, 16)
	if err != nil || portErr != nil {
		return fmt.Errorf("the dashboard's address must look like 127.0.0.1:7777, not %q", address)
	}
	if host = cmp.Or(host, "0.0.0.0"); cfg.Dashboard.Port != 0 && port != 0 {
		cfg.Dashboard.Address, cfg.Dashboard.Port = host, int(port)
	} else {
		cfg.Server.Address, cfg.Server.Port = host, int(port)
	}
	return nil
}
