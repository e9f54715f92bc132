package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
	"github.com/moltenhub-app/moltenhub/runner/workspace/index"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

const (
	maxFile    = 100 << 20 // GitHub's limit
	maxTouched = 2 << 30   // all files to be read, before compression
)

// Snapshot returns everything that differs from the tree's parents, already
// imported. Files that .gitignore names stay out, screenshots aside, as does
// what Ignore saw. Submodule entries stay as they are; a repository that was
// made inside the tree counts as ordinary files.
func (t *Tree) Snapshot(ctx context.Context) (c mirror.Change, err error) {
	err = t.examine(ctx, func(s *session, found edits) error {
		found, err := t.withoutIgnored(s, found)
		if err != nil {
			return err
		}
		if found.present, err = t.withoutLarge(found.present); err != nil {
			return err
		}
		if err := t.checkSizes(found.present); err != nil {
			return err
		}
		run := s.on("index")
		if err := updateIndex(run, found.gone, "--force-remove"); err != nil {
			return err
		}
		if err := updateIndex(run, found.present, "--add", "--replace"); err != nil {
			return err
		}
		tree, err := run("", "write-tree")
		if err != nil {
			return err
		}
		if c, err = mirror.PackChange(run, t.parents, strings.TrimSpace(string(tree))); err != nil {
			return err
		}
		s.end()
		if err := t.mirror.Admit(ctx, c); err != nil {
			return err
		}
		return t.replace(ctx, lastRecord, func(dir string) error { return writeRecord(dir, filepath.Join(s.dir, "index"), c) })
	})
	if err != nil {
		return mirror.Change{}, fmt.Errorf("snapshot %s: %w", t.name, err)
	}
	return c, nil
}

// edits are the paths that may differ from an index.
type edits struct{ present, gone []string }

// examine opens a session whose "index" is the base record's, and gives work
// the edits since.
func (t *Tree) examine(ctx context.Context, work func(*session, edits) error) error {
	base, err := readRecord(t.state(baseRecord))
	if err != nil {
		return err
	}
	err = t.mirror.With(ctx, base, nil, func() error {
		return t.inJail(ctx, func(s *session) error {
			if err := t.doubt(filepath.Join(s.dir, "index"), t.state(baseRecord, "index")); err != nil {
				return err
			}
			if len(base.Pack) > 0 { // no jail can read it in the mirror
				if _, err := s.on("index")(string(base.Pack), "index-pack", "--stdin"); err != nil {
					return err
				}
			}
			found, err := findEdits(s)
			if err != nil {
				return err
			}
			shots, err := t.ignoredScreenshots(s)
			if err != nil {
				return err
			}
			found.present = append(found.present, shots...)
			return work(s, found)
		})
	})
	if git.Unexplained(err) {
		return failure.Wrap(err, failure.Agent, "Git could not read the files that the agent left.", "Retry; the server's log names the file.")
	}
	return err
}

// doubt copies an index, and marks the files that were edited in the very second
// in which it recorded them. Git cannot tell those by their times.
func (t *Tree) doubt(to, from string) error {
	written, err := os.Lstat(from)
	if err != nil {
		return err
	}
	recent := written.ModTime().Add(-3 * time.Second) // it is dated ahead, and the files' clock lags
	return index.Copy(to, from, func(e index.Entry) {
		if e.Changed().Before(recent) || e.IsGitlink() {
			return
		}
		// A link in the path leads to some other file, which only causes doubt.
		if info, err := os.Lstat(t.files() + "/" + string(e.Path())); err != nil || !e.Describes(info) {
			e.Doubt()
		}
	})
}

// findEdits uses plumbing because "git add" would run git, with whatever
// configuration it finds, inside every submodule's directory.
func findEdits(s *session) (found edits, err error) {
	listOthers := []string{"ls-files", "-z", "--others", "--exclude-standard"}
	outs, err := s.together(
		call{index: "index", args: []string{"diff-files", "-z", "--raw", "--ignore-submodules=all"}},
		call{index: "index", args: listOthers})
	if err != nil {
		return edits{}, err
	}
	var nested []string
	tracked, _ := git.ParseRaw(git.Fields(outs[0]))
	for _, entry := range tracked {
		switch {
		case !entry.New.Exists():
			found.gone = append(found.gone, entry.Path)
		case entry.New.IsGitlink(): // a repository took the file's place
			found.gone = append(found.gone, entry.Path)
			nested = append(nested, entry.Path+"/")
		default:
			found.present = append(found.present, entry.Path)
		}
	}

	// Git lists a nested repository as "dir/" and stays out of it, unless the
	// index has a path inside. A throwaway index is given one.
	others := git.Fields(outs[1])
	for round := 0; ; round++ {
		for _, path := range others {
			if strings.HasSuffix(path, "/") {
				nested = append(nested, path)
			}
		}
		if len(nested) == 0 {
			found.present = append(found.present, others...)
			return found, nil
		}
		if round == maxNesting {
			return edits{}, failure.New(failure.Agent,
				fmt.Sprintf("The files of the nested repository %q could not be read.", nested[0]), "Retry, and ask for it to be left out.")
		}
		if round == 0 {
			if err := s.load("walk", filepath.Join(s.dir, "index")); err != nil {
				return edits{}, err
			}
		}
		if err := addPlaceholders(s.on("walk"), nested); err != nil {
			return edits{}, err
		}
		out, err := s.on("walk")("", listOthers...)
		if err != nil {
			return edits{}, err
		}
		others, nested = git.Fields(out), nil
	}
}

const maxNesting = 16

func addPlaceholders(run mirror.Runner, dirs []string) error {
	const emptyBlob = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
	var entries strings.Builder
	for _, dir := range dirs {
		fmt.Fprintf(&entries, "100644 %s\t%s.moltenhub-placeholder\x00", emptyBlob, dir)
	}
	_, err := run(entries.String(), "update-index", "-z", "--index-info")
	return err
}

func updateIndex(run mirror.Runner, paths []string, options ...string) error {
	if len(paths) == 0 {
		return nil
	}
	// In order, each path is appended to the index instead of shifting it.
	_, err := run(git.Join(slices.Sorted(slices.Values(paths))), slices.Concat([]string{"update-index"}, options, []string{"-z", "--stdin"})...)
	return err
}

// checkSizes refuses an oversized change before git spends time reading it.
func (t *Tree) checkSizes(paths []string) error {
	root, err := os.OpenRoot(t.files())
	if err != nil {
		return err
	}
	defer root.Close()
	var total int64
	for _, path := range paths {
		info, err := root.Lstat(path)
		if err != nil {
			continue // git reports it
		}
		if info.Size() > maxFile {
			return failure.Wrap(mirror.ErrTooLarge, failure.Agent, fmt.Sprintf("The file %q is larger than %d MiB.", path, maxFile>>20),
				"Keep it out of the change, for example with .gitignore, then retry.")
		}
		if total += info.Size(); total > maxTouched {
			return mirror.TooLarge()
		}
	}
	return nil
}

// replace swaps a directory of the tree's state for the one that build makes.
func (t *Tree) replace(ctx context.Context, name string, build func(dir string) error) error {
	w := t.workspace
	staging := w.base.TempName()
	defer os.RemoveAll(staging)
	if err := build(staging); err != nil {
		return err
	}
	if err := w.base.Discard(ctx, t.state(name)); err != nil {
		return err
	}
	return os.Rename(staging, t.state(name))
}
