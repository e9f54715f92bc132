package mirror

import (
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// Status says what happened to a file.
type Status string

// The statuses, in GitHub's words.
const (
	Added    Status = "added"
	Modified Status = "modified"
	Removed  Status = "removed"
	Renamed  Status = "renamed"
)

// FileChange is one file of a diff.
type FileChange struct {
	Path           string
	OldPath        string // set when Renamed
	Status         Status
	Added, Deleted int // lines
	Binary         bool
	Link           bool // a symbolic one, afterwards
}

// Diff streams the unified diff between two commits or trees, with renames
// and three lines of context. The repository's attributes cannot hide a file.
func (m *Mirror) Diff(ctx context.Context, from, to string, w io.Writer) error {
	return m.diff(ctx, "--patch", from, to, w)
}

// Patch is Diff with the content of binary files, so that git can apply it.
func (m *Mirror) Patch(ctx context.Context, from, to string, w io.Writer) error {
	return m.diff(ctx, "--binary", from, to, w)
}

func (m *Mirror) diff(ctx context.Context, format, from, to string, w io.Writer) error {
	out := &resumingWriter{w: w}
	return m.Use(ctx, []string{from, to}, func() error {
		out.offset = 0
		diff := m.Git("diff-tree", "-r", format, "--find-renames", "--unified=3", from, to)
		diff.Config, diff.Stdout = []string{"core.quotePath=false"}, out
		_, err := diff.Run(ctx)
		return err
	})
}

// resumingWriter drops what an earlier attempt at the same output delivered.
type resumingWriter struct {
	w                 io.Writer
	offset, delivered int
}

func (r *resumingWriter) Write(p []byte) (int, error) {
	repeated := min(len(p), r.delivered-r.offset)
	n, err := r.w.Write(p[repeated:])
	r.offset += repeated + n
	r.delivered += n
	return repeated + n, err
}

// Changed lists the files that differ between two commits or trees.
func (m *Mirror) Changed(ctx context.Context, from, to string) ([]FileChange, error) {
	out, err := m.output(ctx, []string{from, to}, "diff-tree", "-r", "-z", "--find-renames", "--raw", "--numstat", from, to)
	if err != nil {
		return nil, err
	}
	entries, counts := git.ParseRaw(git.Fields(out))
	changes := make([]FileChange, len(entries))
	for i, entry := range entries {
		added, rest, _ := strings.Cut(counts[0], "\t")
		deleted, _, _ := strings.Cut(rest, "\t")
		counts = counts[1:]

		change := FileChange{Path: entry.Path, OldPath: entry.OldPath, Status: Modified, Binary: added == "-", Link: entry.New.IsLink()}
		change.Added, _ = strconv.Atoi(added) // "-" counts as none
		change.Deleted, _ = strconv.Atoi(deleted)
		switch {
		case !entry.Old.Exists():
			change.Status = Added
		case !entry.New.Exists():
			change.Status = Removed
		case entry.OldPath != "":
			change.Status = Renamed
			counts = counts[2:] // both paths again
		}
		changes[i] = change
	}
	return changes, nil
}
