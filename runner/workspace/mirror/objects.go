package mirror

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// A mirror keeps its objects in two directories. Every jail of the repository
// can read the first, so it holds nothing but what the remote has sent. Work
// that is stopped, or held back for a secret, stays in the second.
const (
	fetchedDir = "objects"
	madeDir    = "unpublished"
)

// Objects returns the directory of fetched objects, which checkouts borrow. It outlasts a rebuild.
func (m *Mirror) Objects() string { return filepath.Join(m.dir, fetchedDir) }

// allObjects are the directories of a command that works on changes.
func (m *Mirror) allObjects() []string { return []string{filepath.Join(m.dir, madeDir), m.Objects()} }

// Git returns a command in the mirror, for an op of Use. No jail sees the objects that it makes.
func (m *Mirror) Git(args ...string) git.Command { return m.gitOn(m.allObjects(), args...) }

func (m *Mirror) gitOn(objects []string, args ...string) git.Command {
	return git.Command{GitDir: m.dir, Objects: objects, Args: args}
}

// Supplement writes to dir, a directory of objects, what the commits need besides
// those in Objects. It is for an op of Use.
func (m *Mirror) Supplement(ctx context.Context, dir string, commits []string) error {
	tips := m.tips()
	revisions := slices.DeleteFunc(slices.Clone(commits), func(sha string) bool { return slices.Contains(tips, sha) })
	if len(revisions) == 0 {
		return nil
	}
	for _, tip := range tips {
		revisions = append(revisions, "^"+tip)
	}
	pack, err := m.runner(ctx)(strings.Join(revisions, "\n")+"\n", "pack-objects", "--revs", "--local", "--non-empty", "--stdout", "--quiet", "--window=0")
	if err != nil || len(pack) == 0 {
		return err
	}
	index := m.gitOn([]string{dir}, "index-pack", "--stdin")
	index.Stdin = bytes.NewReader(pack)
	_, err = index.Run(ctx)
	return err
}

// quarantine gives op the directories with which git reads the given objects and
// writes packs elsewhere. Those enter the first of the objects only if op succeeds.
func (m *Mirror) quarantine(ctx context.Context, objects []string, op func(objects []string) error) error {
	dir := m.store.disk.TempName()
	defer os.RemoveAll(dir)
	if err := disk.MakeDirs(dir, "pack"); err != nil {
		return fmt.Errorf("make room for a pack: %w", err)
	}
	if err := op(append([]string{dir}, objects...)); err != nil {
		return err
	}
	for _, file := range disk.List(filepath.Join(dir, "pack")) {
		name, isPack := strings.CutSuffix(file.Name(), ".pack")
		if !isPack {
			continue
		}
		for _, file := range []string{name + ".pack", name + ".idx"} { // the index makes the pack visible
			if err := os.Rename(filepath.Join(dir, "pack", file), filepath.Join(objects[0], "pack", file)); err != nil {
				return fmt.Errorf("add a pack to the mirror: %w", err)
			}
		}
		m.tidySoon(ctx)
	}
	return nil
}
