// Package app is the command line. It reads the settings and wires the parts
// together, and is the only package that knows them all.
package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/moltenhub-app/moltenhub/runner/failure"
)

type commands struct {
	Serve     serveCommand     `cmd:"" help:"Run the GitHub App."`
	Hub       hubCommand       `cmd:"" help:"Run the server, and also take tasks from Molten Hub."`
	Run       runCommand       `cmd:"" help:"Run one task, with no server."`
	Multiplex multiplexCommand `cmd:"" help:"Run several tasks, with no server."`
	Doctor    doctorCommand    `cmd:"" help:"Check the settings, tools, credentials and sandbox."`
	Login     loginCommand     `cmd:"" help:"Take over the ChatGPT login of the Codex CLI, whose own copy then goes stale."`
	Backup    backupCommand    `cmd:"" help:"Copy the database and the credentials, also while the server runs."`
	Move      moveCommand      `cmd:"" name:"move-to-postgres" help:"Copy a stopped server's SQLite database and credentials to the empty database_url."`
	Explain   explainCommand   `cmd:"" help:"Say what a webhook delivery asks for, offline."`
	Start     startCommand     `cmd:"" help:"Choose serve, hub or run from a directory's files, as the container does."`

	Version kong.VersionFlag `help:"Print the version."`
}

// Main runs a command and returns its exit code.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal begins an orderly stop. A second ends the process.
	context.AfterFunc(ctx, stop)

	parser := kong.Must(new(commands), kong.Name("moltenhub"), kong.Vars{"version": version()},
		kong.Description("A self-hosted GitHub App that turns a comment into a pull request."),
		kong.BindTo(ctx, (*context.Context)(nil)))
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		parser.Errorf("%v; see moltenhub --help", err)
		return exitUsage
	}
	err = command.Run()
	if err == nil {
		return 0
	}
	if f, ok := errors.AsType[*failure.Error](err); ok {
		fmt.Fprintf(os.Stderr, "moltenhub: %v %s\n", err, f.Next)
	} else if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "moltenhub:", err)
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return exitOther
}

// release is set by the linker, in deploy/release.sh and the Dockerfile.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "unknown"
}
