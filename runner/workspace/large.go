package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/workspace/index"
)

// Attributes is the name of the files that say what Git LFS tracks.
const Attributes = ".gitattributes"

const (
	maxPointer = 1024 // the LFS specification's bound
	// largeRecord lists, by path, the pointers that Swap has replaced.
	largeRecord = "large"
)

// Pointers returns, by path, the text of the files that LFS tracks and that
// are small enough to be pointers.
func (f *Folder) Pointers(ctx context.Context) (map[string][]byte, error) {
	tracked, err := f.mirror.InLFS(ctx, f.treeish, slices.Sorted(maps.Keys(f.small)))
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(f.tree.files())
	if err != nil {
		return nil, err
	}
	defer root.Close()
	texts := make(map[string][]byte, len(tracked))
	for _, file := range tracked {
		if texts[file], err = root.ReadFile(f.Path(file)); err != nil {
			return nil, fmt.Errorf("read an LFS pointer: %w", err)
		}
	}
	return texts, nil
}

// Large is the content that a pointer stands for.
type Large struct {
	Source string `json:"-"` // a file on the host
	SHA256 string
	Size   int64
}

// swapped is a file that holds its content while the index holds its pointer.
type swapped struct {
	Large
	Blob string
	Mode fs.FileMode
	info fs.FileInfo
}

// Swap replaces pointers, by path, with their content. Neither the jail's git
// nor a snapshot takes that for a change. It may be called once.
func (f *Folder) Swap(files map[string]Large) error {
	root, err := os.OpenRoot(f.tree.files())
	if err != nil {
		return err
	}
	defer root.Close()
	done := make(map[string]swapped, len(files))
	for file, large := range files {
		info, err := overwrite(root, f.Path(file), large.Source)
		if err != nil {
			return fmt.Errorf("place an LFS object: %w", err)
		}
		done[file] = swapped{large, f.small[file], info.Mode(), info}
	}
	if f.dir != "" || len(done) == 0 { // git does not look into a submodule
		return nil
	}
	return f.tree.recordSwaps(done)
}

// overwrite copies, since a link would let the jail write the cache.
func overwrite(root *os.Root, file, source string) (fs.FileInfo, error) {
	from, err := os.Open(source)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	to, err := root.OpenFile(file, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(to, from)
	// Git reads every file that is no older than the index, and would find this one changed.
	if err := errors.Join(err, to.Close(), root.Chtimes(file, time.Time{}, time.Now().Add(-24*time.Hour))); err != nil {
		return nil, err
	}
	return root.Lstat(file)
}

func (t *Tree) recordSwaps(done map[string]swapped) error {
	vouch := func(e index.Entry) {
		if file, ok := done[string(e.Path())]; ok && file.Blob == e.SHA() {
			e.Describe(file.info)
		}
	}
	for _, file := range []string{t.state(gitDir, "index"), t.state(baseRecord, "index")} {
		if err := errors.Join(index.Copy(file+".new", file, vouch), os.Rename(file+".new", file)); err != nil {
			return fmt.Errorf("record LFS objects: %w", err)
		}
	}
	record, err := json.Marshal(done)
	if err != nil {
		return err
	}
	return os.WriteFile(t.state(largeRecord), record, 0o644)
}

// withoutLarge drops the files that were touched, and still hold what their pointers stand for.
func (t *Tree) withoutLarge(paths []string) ([]string, error) {
	record, err := os.ReadFile(t.state(largeRecord))
	if errors.Is(err, fs.ErrNotExist) {
		return paths, nil
	}
	var done map[string]swapped
	if err := errors.Join(err, json.Unmarshal(record, &done)); err != nil {
		return nil, err
	}
	err = index.Read(t.state(baseRecord, "index"), func(e index.Entry) {
		if file, ok := done[string(e.Path())]; ok && file.Blob != e.SHA() { // an earlier snapshot holds an edit
			delete(done, string(e.Path()))
		}
	})
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(t.files())
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return slices.DeleteFunc(paths, func(path string) bool {
		file, ok := done[path]
		return ok && file.isAt(root, path)
	}), nil
}

func (s swapped) isAt(root *os.Root, path string) bool {
	if info, err := root.Lstat(path); err != nil || info.Mode() != s.Mode || info.Size() != s.Size {
		return false
	}
	file, err := root.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return err == nil && hex.EncodeToString(hash.Sum(nil)) == s.SHA256
}
