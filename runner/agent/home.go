package agent

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/moltenhub-app/moltenhub/sandbox"
)

const (
	// homesDir, in the task's scratch directory, holds a home for each run.
	homesDir = "agent"
	// jailHome is where the CLI sees its home: outside everything that the
	// model's commands may write.
	jailHome = "/run/agent"
)

// home is the directory of one run of a CLI. Other jails of the task can write
// around it, so it is new, has a name that nobody could prepare for, and is only
// reached through an [os.Root].
type home struct {
	homes *os.Root
	name  string
	cli   cli
}

func newHome(hostIO string, cli cli, files map[string][]byte) (*home, error) {
	homes, err := openHomes(hostIO)
	if err != nil {
		return nil, fmt.Errorf("open the agent's directory: %w", err)
	}
	h := &home{homes: homes, name: rand.Text(), cli: cli}
	err = errors.Join(homes.Mkdir(h.name, 0o700), homes.Mkdir(path.Join(h.name, stateDir), 0o700))
	for name, content := range files {
		err = errors.Join(err, homes.WriteFile(path.Join(h.name, name), content, 0o600))
	}
	if err != nil {
		h.close()
		return nil, fmt.Errorf("write the agent's settings: %w", err)
	}
	return h, nil
}

// openHomes replaces anything but a directory, since bubblewrap would follow a link.
func openHomes(hostIO string) (*os.Root, error) {
	scratch, err := os.OpenRoot(hostIO)
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	if info, err := scratch.Lstat(homesDir); err == nil && !info.IsDir() {
		if err := scratch.Remove(homesDir); err != nil {
			return nil, err
		}
	}
	if err := scratch.Mkdir(homesDir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return scratch.OpenRoot(homesDir)
}

// mounts adds the home to the job's mounts, and shuts the way to it through the
// scratch directory.
func (h *home) mounts(job Job) []sandbox.Mount {
	homes := filepath.Join(job.HostIO, homesDir)
	return slices.Concat(job.Jail.Mounts, []sandbox.Mount{
		{Source: homes, Target: path.Join(job.JailIO, homesDir)},
		{Source: filepath.Join(homes, h.name), Target: jailHome, Mode: sandbox.Writable},
	})
}

func (h *home) close() { h.homes.Close() }
