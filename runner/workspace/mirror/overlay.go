package mirror

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// Overlay commits, on top of base, those of head's changes whose path is picked.
// If all are picked, that is head itself. The commit stays in the mirror, and is
// for checking out, not for pushing.
func (m *Mirror) Overlay(ctx context.Context, base, head string, pick func(path string) bool, commit Commit) (sha string, err error) {
	err = m.Use(ctx, []string{base, head}, func() error {
		edits, err := m.edits(ctx, base, head)
		if err != nil {
			return err
		}
		picked := map[string]git.Entry{}
		for _, edit := range edits {
			if pick(edit.Path) {
				picked[edit.Path] = edit.New
			}
		}
		if sha = head; len(picked) == len(edits) {
			return nil
		}
		tree, err := m.editTree(ctx, base+"^{tree}", picked)
		if err == nil {
			sha, err = m.commitTree(ctx, tree, []string{base}, commit)
		}
		return err
	})
	return sha, err
}

// editTree returns a tree with the given entries, by path. One that does not exist deletes.
func (m *Mirror) editTree(ctx context.Context, tree string, entries map[string]git.Entry) (string, error) {
	if len(entries) == 0 {
		return tree, nil
	}
	index := m.store.disk.TempName()
	defer os.Remove(index)
	var updates strings.Builder
	for _, path := range slices.Sorted(maps.Keys(entries)) {
		fmt.Fprintf(&updates, "%s %s\t%s\x00", entries[path].Mode, entries[path].SHA, path)
	}
	run := m.runner(ctx, "GIT_INDEX_FILE="+index)
	if _, err := run("", "read-tree", tree); err != nil {
		return "", err
	}
	if _, err := run(updates.String(), "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	edited, err := run("", "write-tree")
	return strings.TrimSpace(string(edited)), err
}
