package mirror

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// LFSDir returns where the repository's LFS objects are kept. No jail sees it,
// and it goes with the mirror.
func (m *Mirror) LFSDir() string { return filepath.Join(m.dir, "lfs") }

// InLFS returns those of the paths that a commit's or tree's attributes give to Git LFS.
func (m *Mirror) InLFS(ctx context.Context, commit string, paths []string) (tracked []string, err error) {
	if len(paths) == 0 {
		return nil, nil
	}
	// The mirror's own attributes turn every filter off, so git is asked elsewhere.
	dir := m.store.disk.TempName()
	defer os.RemoveAll(dir)
	if err := errors.Join(initBare(dir), os.Remove(filepath.Join(dir, "info/attributes"))); err != nil {
		return nil, fmt.Errorf("read attributes: %w", err)
	}
	err = m.Use(ctx, []string{commit}, func() error {
		if _, err := (git.Command{GitDir: dir, Objects: m.allObjects(), Args: []string{"read-tree", commit}}).Run(ctx); err != nil {
			return err
		}
		check := git.Command{GitDir: dir, Objects: m.allObjects(), Args: []string{"check-attr", "--cached", "-z", "--stdin", "filter"}, Stdin: strings.NewReader(git.Join(paths))}
		out, err := check.Run(ctx)
		for fields := strings.Split(string(out), "\x00"); err == nil && len(fields) >= 3; fields = fields[3:] { // path, attribute, value
			if fields[2] == "lfs" {
				tracked = append(tracked, fields[0])
			}
		}
		return err
	})
	return tracked, err
}
