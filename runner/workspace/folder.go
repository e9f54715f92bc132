package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
	"github.com/moltenhub-app/moltenhub/runner/workspace/index"
	"github.com/moltenhub-app/moltenhub/runner/workspace/mirror"
)

// Folder is one repository's files in a tree: the tree's own, or a submodule's.
// It works on the host, so it may be used only until a jail first sees the tree.
type Folder struct {
	// HasSubmodules and HasLFS are found without running git, so that a
	// repository which has neither pays nothing.
	HasSubmodules, HasLFS bool

	tree    *Tree
	mirror  *mirror.Mirror
	treeish string
	dir     string            // in the tree; "" for its own files
	small   map[string]string // the blobs of the files that are small enough to be pointers, by path
}

// Folder returns the tree's own files.
func (t *Tree) Folder() (*Folder, error) {
	base, err := readRecord(t.state(baseRecord))
	if err != nil {
		return nil, fmt.Errorf("survey %s: %w", t.name, err)
	}
	f := &Folder{tree: t, mirror: t.mirror, treeish: base.Tree}
	if f.treeish == "" {
		f.treeish = base.Parents[0]
	}
	return f, f.survey(t.state(baseRecord, "index"))
}

// Lay fills the directory of a submodule with a commit's files. They get no git
// directory: the jail sees nothing of that repository's history, and git takes
// the submodule for an untouched one.
func (t *Tree) Lay(ctx context.Context, dir string, r *mirror.Mirror, commit string) (*Folder, error) {
	var fresh *pristine
	err := r.Use(ctx, []string{commit}, func() (err error) {
		fresh, err = fill(ctx, t.workspace.base, r, commit, false)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("check out the submodule %q: %w", dir, err)
	}
	defer t.workspace.base.Remove(ctx, fresh.dir)

	// A malformed commit can put a link where git should have left an empty directory.
	root, err := filepath.EvalSymlinks(t.files())
	place := filepath.Join(root, dir)
	if found, _ := filepath.EvalSymlinks(place); err != nil || !filepath.IsLocal(dir) || found != place {
		return nil, fmt.Errorf("the submodule %q has no directory", dir)
	}
	if err := errors.Join(os.Remove(place), os.Rename(fresh.files(), place)); err != nil {
		return nil, fmt.Errorf("place the submodule %q: %w", dir, err)
	}
	f := &Folder{tree: t, mirror: r, treeish: commit, dir: dir}
	return f, errors.Join(f.survey(fresh.index()), f.enrol(fresh.index()))
}

// laidRecord lists the files of a tree's submodules. Its time is when they were
// last known to be unedited.
const laidRecord = "laid"

func (f *Folder) enrol(file string) error {
	var files []string
	if err := index.Read(file, func(e index.Entry) {
		if e.IsFile() {
			files = append(files, f.Path(string(e.Path())))
		}
	}); err != nil {
		return err
	}
	record, err := os.OpenFile(f.tree.state(laidRecord), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = record.WriteString(git.Join(files))
	return errors.Join(err, record.Close())
}

// LostEdits returns the files of submodules that have been written or deleted
// since Lay or Ignore. No snapshot holds those edits.
func (t *Tree) LostEdits() ([]string, error) {
	laid, err := os.Stat(t.state(laidRecord))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	record, readErr := os.ReadFile(t.state(laidRecord))
	if err = errors.Join(err, readErr); err != nil {
		return nil, fmt.Errorf("look for edits in submodules: %w", err)
	}
	root, err := os.OpenRoot(t.files())
	if err != nil {
		return nil, fmt.Errorf("look for edits in submodules: %w", err)
	}
	defer root.Close()
	return slices.DeleteFunc(git.Fields(record), func(file string) bool {
		info, err := root.Lstat(file)
		return err == nil && !info.ModTime().After(laid.ModTime())
	}), nil
}

// Path returns where one of the folder's files is in the tree.
func (f *Folder) Path(file string) string { return path.Join(f.dir, file) }

func (f *Folder) survey(file string) error {
	root, err := os.OpenRoot(f.tree.files())
	if err != nil {
		return err
	}
	defer root.Close()
	err = index.Read(file, func(e index.Entry) {
		f.HasSubmodules = f.HasSubmodules || e.IsGitlink()
		if !f.HasLFS && e.IsFile() && bytes.HasSuffix(e.Path(), []byte(Attributes)) && e.Size() <= mirror.MaxReadFile {
			rules, _ := root.ReadFile(f.Path(string(e.Path())))
			f.HasLFS = bytes.Contains(rules, []byte("filter=lfs"))
		}
	})
	if err != nil || !f.HasLFS {
		return err
	}
	f.small = map[string]string{}
	return index.Read(file, func(e index.Entry) {
		if e.IsFile() && e.Size() < maxPointer {
			f.small[string(e.Path())] = e.SHA()
		}
	})
}

// notesRecord holds a tree's notes.
const notesRecord = "notes"

// SetNotes keeps lines of text with the tree, for as long as it lasts.
func (t *Tree) SetNotes(notes []string) error {
	if len(notes) == 0 {
		return nil
	}
	return os.WriteFile(t.state(notesRecord), []byte(git.Join(notes)), 0o644)
}

// Notes returns what SetNotes kept.
func (t *Tree) Notes() []string {
	notes, _ := os.ReadFile(t.state(notesRecord)) // most trees have none
	return git.Fields(notes)
}
