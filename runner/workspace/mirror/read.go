package mirror

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// MaxReadFile is the size of the largest file that ReadFile returns.
const MaxReadFile = 8 << 20

// ErrTooLarge is in the chain of a failure over one of the size limits.
var ErrTooLarge = errors.New("over the size limit")

// ReadFile returns a file of a commit or tree, or fs.ErrNotExist. Links are
// followed as long as they stay inside the commit.
func (m *Mirror) ReadFile(ctx context.Context, commit, path string) ([]byte, error) {
	kind, content, err := m.lookUp(ctx, "contents", commit, path)
	switch {
	case errors.Is(err, ErrTooLarge) || len(content) > MaxReadFile:
		return nil, failure.Wrap(ErrTooLarge, failure.User,
			fmt.Sprintf("The file %q is larger than %d MiB.", path, MaxReadFile>>20), "Make it smaller, then retry.")
	case err != nil:
		return nil, err
	case kind != "blob":
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	return content, nil
}

// IsDir reports whether path is a directory of a commit or tree.
func (m *Mirror) IsDir(ctx context.Context, commit, path string) (bool, error) {
	kind, _, err := m.lookUp(ctx, "info", commit, path)
	return kind == "tree", err
}

// lookUp returns the type of the object at name, "" if there is none.
func (m *Mirror) lookUp(ctx context.Context, request, commit, name string) (kind string, content []byte, err error) {
	name = path.Clean(name)
	if !filepath.IsLocal(name) || strings.Contains(name, "\x00") {
		return "", nil, nil
	}
	if name == "." {
		name = ""
	}
	err = m.Use(ctx, []string{commit}, func() error {
		const headers = 256
		out := cappedBuffer{limit: MaxReadFile + headers}
		cat := m.Git("cat-file", "--batch-command=%(objectname) %(objecttype)", "--follow-symlinks", "-z")
		cat.Stdin = strings.NewReader(fmt.Sprintf("info %s^{tree}\x00%s %[1]s:%[3]s\x00", commit, request, name))
		cat.Stdout = &out
		if _, err := cat.Run(ctx); err != nil {
			return err
		}
		root, rest, _ := bytes.Cut(out.data, []byte("\n"))
		if !bytes.HasSuffix(root, []byte(" tree")) {
			return &git.Error{Verb: "cat-file", Stderr: "bad object " + commit}
		}
		header, body, _ := bytes.Cut(rest, []byte("\n"))
		if sha, objectType, _ := strings.Cut(string(header), " "); git.IsSHA(sha) {
			kind, content = objectType, bytes.TrimSuffix(body, []byte("\n"))
		}
		return nil
	})
	return kind, content, err
}

// MergeBase returns the commit at which a and b parted.
func (m *Mirror) MergeBase(ctx context.Context, a, b string) (string, error) {
	out, err := m.output(ctx, []string{a, b}, "merge-base", a, b)
	if git.Exited(err, 1) {
		return "", failure.Wrap(err, failure.User,
			"The two branches have no history in common.", "Recreate the branch from its base, then retry.")
	}
	return strings.TrimSpace(string(out)), err
}

// cappedBuffer refuses to grow past its limit.
type cappedBuffer struct {
	data  []byte
	limit int
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > b.limit {
		return 0, ErrTooLarge
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

// Blobs returns, by path, the hashes of the files of a commit or tree that keep accepts.
func (m *Mirror) Blobs(ctx context.Context, commit string, keep func(path string) bool) (map[string]string, error) {
	out, err := m.output(ctx, []string{commit}, "ls-tree", "-r", "-z", commit)
	blobs := map[string]string{}
	for _, record := range git.Fields(out) {
		entry, path, _ := strings.Cut(record, "\t")
		if _, hash, isBlob := strings.Cut(entry, " blob "); isBlob && keep(path) {
			blobs[path] = hash
		}
	}
	return blobs, err
}
