package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/app/progress"
)

// maxBatch is the most task files that one multiplex takes.
const maxBatch = 1000

type multiplexCommand struct {
	Config   []string `required:"" sep:"none" help:"A task file, or a directory of them. Can be repeated." placeholder:"PATH"`
	More     []string `arg:"" optional:"" name:"path" help:"Further files or directories."`
	Parallel *int     `help:"How many tasks may be at work at once. Default: tasks.parallel." placeholder:"N"`
	Settings string   `help:"The settings file. Default: $$MOLTENHUB_CONFIG, else none." placeholder:"FILE"`
}

// Validate is called by the flag parser.
func (c *multiplexCommand) Validate() error {
	if c.Parallel != nil && (*c.Parallel < 1 || *c.Parallel > maxBatch) {
		return fmt.Errorf("--parallel must be from 1 to %d", maxBatch)
	}
	return nil
}

// Run prints one line of result for each file, in the order of the files.
func (c *multiplexCommand) Run(ctx context.Context) error {
	paths, err := taskFiles(slices.Concat(c.Config, c.More))
	if err != nil {
		progress.New(os.Stdout, os.Stderr).Refusal(err)
		return exitError{errReported, exitConfig}
	}
	b := batch{settings: c.Settings, parallel: *cmp.Or(c.Parallel, new(0))}
	results := make([]strings.Builder, len(paths))
	for i, path := range paths {
		b.errands = append(b.errands, &errand{path: path, printer: progress.New(&results[i], os.Stderr).Labelled(filepath.Base(path))})
	}
	err = b.run(ctx)
	for i, e := range b.errands {
		result := cmp.Or(strings.TrimSpace(results[i].String()), fmt.Sprint("status=failed exit_code=", e.code))
		fmt.Printf("%s config=%s\n", result, e.path)
	}
	return err
}

// taskFiles replaces each directory with the JSON files in it, and drops repeats.
func taskFiles(paths []string) (files []string, err error) {
	for _, path := range paths {
		found := []string{path}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			if found, err = jsonFiles(path); err != nil {
				return nil, err
			}
		}
		for _, file := range found {
			if file = filepath.Clean(file); !slices.Contains(files, file) {
				files = append(files, file)
			}
			if len(files) > maxBatch {
				return nil, fmt.Errorf("there are more than %d task files", maxBatch)
			}
		}
	}
	return files, nil
}

func jsonFiles(dir string) (files []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && !strings.HasPrefix(name, ".") && strings.EqualFold(filepath.Ext(name), ".json") {
			files = append(files, filepath.Join(dir, name))
		}
	}
	if err == nil && len(files) == 0 {
		err = errors.New(dir + " holds no .json file")
	}
	return files, err
}
