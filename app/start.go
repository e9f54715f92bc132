package app

import (
	"fmt"
	"os"
	"strings"

	"github.com/moltenhub-app/moltenhub/app/startup"
)

type startCommand struct {
	Dir    string `default:"/workspace/config" help:"Where config.json and init.json are looked for."`
	NoTask bool   `help:"Pass over a task in config.json, which a restart would repeat."`
}

func (c *startCommand) Run() error {
	found, err := startup.Look(c.Dir)
	if err != nil {
		return exitError{err, exitConfig}
	}
	if c.NoTask && found.Task != "" {
		fmt.Fprintf(os.Stderr, "moltenhub: passing over the task in %s; run it with `docker compose run --rm moltenhub start`\n", found.Task)
		found.Task = ""
	}
	if code := Main(found.Command(strings.TrimSpace(os.Getenv("MOLTEN_HUB_TOKEN")) != "")); code != 0 {
		return exitError{errReported, code}
	}
	return nil
}
