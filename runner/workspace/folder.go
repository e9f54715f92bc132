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
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// Folder is one repository's files in a tree: the tree's own, or a submodule's.
// It works on the host, so it may be used only until a jail first sees the tree.
type Folder struct {
	// HasSubmodules and HasLFS are found without running git, so that a
	// repository which has neither pays nothing.
	HasSubmodules, HasLFS bool

	tree    *Tree
	mirror  *Mirror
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
func (t *Tree) Lay(ctx context.Context, dir string, r *Mirror, commit string) (*Folder, error) {
	m := t.workspace.manager
	var fresh *pristine
	err := r.use(ctx, []string{commit}, func() (err error) {
		fresh, err = m.fill(ctx, t.workspace.base, r, commit, false)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("check out the submodule %q: %w", dir, err)
	}
	defer m.remove(ctx, fresh.dir)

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

func (f *Folder) enrol(index string) error {
	var files []string
	if err := readIndex(index, func(e indexEntry) {
		if e.isFile() {
			files = append(files, f.Path(string(e.path())))
		}
	}); err != nil {
		return err
	}
	record, err := os.OpenFile(f.tree.state(laidRecord), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = record.WriteString(joinPaths(files))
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

func (f *Folder) survey(index string) error {
	root, err := os.OpenRoot(f.tree.files())
	if err != nil {
		return err
	}
	defer root.Close()
	err = readIndex(index, func(e indexEntry) {
		f.HasSubmodules = f.HasSubmodules || e.isGitlink()
		if !f.HasLFS && e.isFile() && bytes.HasSuffix(e.path(), []byte(Attributes)) && e.get(sizeAt) <= MaxReadFile {
			rules, _ := root.ReadFile(f.Path(string(e.path())))
			f.HasLFS = bytes.Contains(rules, []byte("filter=lfs"))
		}
	})
	if err != nil || !f.HasLFS {
		return err
	}
	f.small = map[string]string{}
	return readIndex(index, func(e indexEntry) {
		if e.isFile() && e.get(sizeAt) < maxPointer {
			f.small[string(e.path())] = e.sha()
		}
	})
}

// Gitlink is a submodule as a commit declares it. Its URL is untrusted, and
// empty if .gitmodules gives none.
type Gitlink struct{ Path, Commit, URL string }

// Gitlinks lists the submodules of a commit or tree.
func (r *Mirror) Gitlinks(ctx context.Context, commit string) (links []Gitlink, err error) {
	out, err := r.output(ctx, []string{commit}, "ls-tree", "-r", "-d", "-z", commit)
	for _, record := range git.Fields(out) {
		entry, dir, _ := strings.Cut(record, "\t")
		if sha, ok := strings.CutPrefix(entry, gitlinkMode+" commit "); ok {
			links = append(links, Gitlink{Path: dir, Commit: sha})
		}
	}
	if err != nil || len(links) == 0 {
		return nil, err
	}
	urls, err := r.submoduleURLs(ctx, commit)
	for i, link := range links {
		links[i].URL = urls[link.Path]
	}
	return links, err
}

// submoduleURLs reads .gitmodules, by path. One that git cannot parse gives none.
func (r *Mirror) submoduleURLs(ctx context.Context, commit string) (map[string]string, error) {
	file, err := r.ReadFile(ctx, commit, ".gitmodules")
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, ErrTooLarge) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return r.parseSubmodules(ctx, file)
}

func (r *Mirror) parseSubmodules(ctx context.Context, file []byte) (map[string]string, error) {
	list := r.git("config", "--file=-", "--no-includes", "--list", "-z")
	list.Stdin = bytes.NewReader(file)
	out, err := list.Run(ctx)
	if unexplained(err) {
		return nil, nil
	}
	values := map[string]string{}
	for _, record := range git.Fields(out) {
		key, value, _ := strings.Cut(record, "\n")
		values[key] = value
	}
	urls := map[string]string{}
	for _, record := range git.Fields(out) { // in order, so that the last of two entries counts
		key, dir, _ := strings.Cut(record, "\n")
		if section, ok := strings.CutSuffix(key, ".path"); ok && strings.HasPrefix(section, "submodule.") {
			urls[path.Clean(dir)] = values[section+".url"]
		}
	}
	return urls, err
}

// notesRecord holds a tree's notes.
const notesRecord = "notes"

// SetNotes keeps lines of text with the tree, for as long as it lasts.
func (t *Tree) SetNotes(notes []string) error {
	if len(notes) == 0 {
		return nil
	}
	return os.WriteFile(t.state(notesRecord), []byte(joinPaths(notes)), 0o644)
}

// Notes returns what SetNotes kept.
func (t *Tree) Notes() []string {
	notes, _ := os.ReadFile(t.state(notesRecord)) // most trees have none
	return git.Fields(notes)
}
