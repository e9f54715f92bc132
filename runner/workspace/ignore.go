package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

// ignoredRecord holds an index of the files that Ignore found, hashed but not
// stored, and a list of the ones it found gone.
const ignoredRecord = "ignored"

// Ignore keeps whatever has been created, changed or deleted since the latest
// Snapshot (or since Checkout) out of later snapshots, unless it changes
// again. Call it after set-up or test commands. Edits that are to be kept
// need a Snapshot before those commands run.
func (t *Tree) Ignore(ctx context.Context) error {
	_ = disk.Touch(t.state(laidRecord)) // only a tree with submodules has one
	err := t.advance()
	if err == nil {
		err = t.examine(ctx, func(s *session, found edits) error {
			if err := updateIndex(s.on(ignoredRecord), found.present, "--add", "--info-only"); err != nil {
				return err
			}
			return t.replace(ctx, ignoredRecord, func(dir string) error {
				if err := disk.WriteFiles(dir, map[string]string{"gone": git.Join(found.gone)}); err != nil || len(found.present) == 0 {
					return err
				}
				return os.Rename(filepath.Join(s.dir, ignoredRecord), filepath.Join(dir, "index"))
			})
		})
	}
	if err != nil {
		return fmt.Errorf("set aside generated files in %s: %w", t.name, err)
	}
	return nil
}

// advance makes the latest snapshot the base of later ones. A kill between
// the two renames is made good by the next call.
func (t *Tree) advance() error {
	for _, file := range []string{"change", "index"} {
		if err := os.Rename(t.state(lastRecord, file), t.state(baseRecord, file)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

// withoutIgnored drops the edits that are still as Ignore found them.
func (t *Tree) withoutIgnored(s *session, found edits) (edits, error) {
	gone, err := os.ReadFile(t.state(ignoredRecord, "gone"))
	if errors.Is(err, os.ErrNotExist) {
		return found, nil
	} else if err != nil {
		return edits{}, err
	}
	wasGone := map[string]bool{}
	for _, path := range git.Fields(gone) {
		wasGone[path] = true
	}
	found.gone = slices.DeleteFunc(found.gone, func(path string) bool { return wasGone[path] })

	index := t.state(ignoredRecord, "index")
	if !disk.Exists(index) {
		return found, nil
	}
	if err := s.load(ignoredRecord, index); err != nil {
		return edits{}, err
	}
	run := s.on(ignoredRecord)
	before, err := listIndex(run)
	if err != nil {
		return edits{}, err
	}
	known := slices.DeleteFunc(slices.Clone(found.present), func(path string) bool { return before[path] == "" })
	if err := updateIndex(run, known, "--info-only"); err != nil {
		return edits{}, err
	}
	now, err := listIndex(run)
	found.present = slices.DeleteFunc(found.present, func(path string) bool { return before[path] != "" && before[path] == now[path] })
	return found, err
}

// listIndex returns the mode and hash of each path.
func listIndex(run mirror.Runner) (map[string]string, error) {
	out, err := run("", "ls-files", "-z", "--stage")
	entries := map[string]string{}
	for _, record := range git.Fields(out) {
		entry, path, _ := strings.Cut(record, "\t")
		entries[path] = entry
	}
	return entries, err
}

// Exclude has git ignore new files that match the patterns, as if a .gitignore
// that no jail can change named them. A later call replaces the patterns.
func (t *Tree) Exclude(patterns []string) error {
	if err := os.WriteFile(t.state(gitDir, "info", "exclude"), []byte(strings.Join(patterns, "\n")+"\n"), 0o600); err != nil {
		return fmt.Errorf("exclude generated files in %s: %w", t.name, err)
	}
	return nil
}
