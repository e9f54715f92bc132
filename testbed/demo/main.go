// Demo runs the whole flow on loopback, with no accounts: a comment becomes a
// pull request that is proven, repaired and reviewed, and then a person asks
// for a review of their own. GitHub is the fake and the model is scripted;
// the server, the agent CLI, the sandbox, git and the tests are real.
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/moltenhub-app/moltenhub/testbed/fakegithub"
	"github.com/moltenhub-app/moltenhub/testbed/stage"
)

//go:embed all:sample
var sample embed.FS

func main() {
	live := flag.Bool("live", false, "use a live model, paid for with $OPENAI_API_KEY (and $OPENAI_BASE_URL)")
	stay := flag.Bool("stay", false, "keep the server up afterwards, to look at its dashboard")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *live, *stay)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, live, stay bool) error {
	dir, err := os.MkdirTemp("", "moltenhub-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	opts := stage.Options{Dir: dir, Script: script}
	if live {
		if os.Getenv("OPENAI_API_KEY") == "" {
			return errors.New("-live needs OPENAI_API_KEY")
		}
		opts.Env = []string{"OPENAI_API_KEY=" + os.Getenv("OPENAI_API_KEY"), "OPENAI_BASE_URL=" + os.Getenv("OPENAI_BASE_URL")}
		fmt.Println("The model is LIVE, and its tokens are paid for with your key. GitHub is a stand-in on loopback.")
	} else {
		fmt.Println("The model is SCRIPTED: its answers are written down in testbed/demo/script.go. GitHub is a stand-in on loopback.")
	}
	fmt.Println("The server, the Codex CLI, the sandbox, git and the sample's tests are real.")
	if opts.Binary, err = stage.Build(ctx, dir); err != nil {
		return err
	}
	s, err := stage.New(opts)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := s.Start(ctx); err != nil {
		return err
	}
	files, err := sampleFiles()
	if err != nil {
		return err
	}
	if err := tell(ctx, s.GitHub, files, !live); err != nil {
		return fmt.Errorf("%w\nThe server's log:\n%s", err, s.Log())
	}
	if stay {
		fmt.Printf("\nThe dashboard is at %s/?token=%s\nPress Ctrl-C to end the demo.\n", s.URL(), s.AdminToken)
		<-ctx.Done()
	}
	return nil
}

func sampleFiles() (fakegithub.Files, error) {
	files := fakegithub.Files{}
	return files, fs.WalkDir(sample, "sample", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := sample.ReadFile(path)
		files[strings.TrimPrefix(path, "sample/")] = string(content)
		return err
	})
}
