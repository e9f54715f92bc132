package workspace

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
func (r *Mirror) Diff(ctx context.Context, from, to string, w io.Writer) error {
	return r.diff(ctx, "--patch", from, to, w)
}

// Patch is Diff with the content of binary files, so that git can apply it.
func (r *Mirror) Patch(ctx context.Context, from, to string, w io.Writer) error {
	return r.diff(ctx, "--binary", from, to, w)
}

func (r *Mirror) diff(ctx context.Context, format, from, to string, w io.Writer) error {
	out := &resumingWriter{w: w}
	return r.use(ctx, []string{from, to}, func() error {
		out.offset = 0
		diff := r.git("diff-tree", "-r", format, "--find-renames", "--unified=3", from, to)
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
func (r *Mirror) Changed(ctx context.Context, from, to string) ([]FileChange, error) {
	out, err := r.output(ctx, []string{from, to}, "diff-tree", "-r", "-z", "--find-renames", "--raw", "--numstat", from, to)
	if err != nil {
		return nil, err
	}
	entries, counts := parseRaw(git.Fields(out))
	changes := make([]FileChange, len(entries))
	for i, entry := range entries {
		added, rest, _ := strings.Cut(counts[0], "\t")
		deleted, _, _ := strings.Cut(rest, "\t")
		counts = counts[1:]

		change := FileChange{Path: entry.path, OldPath: entry.oldPath, Status: Modified, Binary: added == "-", Link: entry.mode == "120000"}
		change.Added, _ = strconv.Atoi(added) // "-" counts as none
		change.Deleted, _ = strconv.Atoi(deleted)
		switch entry.status {
		case 'A':
			change.Status = Added
		case 'D':
			change.Status = Removed
		case 'R':
			change.Status = Renamed
			counts = counts[2:] // both paths again
		}
		changes[i] = change
	}
	return changes, nil
}

const gitlinkMode = "160000"

// rawEntry is the new side of one record of git's raw diff format.
type rawEntry struct {
	mode          string
	status        byte
	path, oldPath string
}

// parseRaw reads the leading raw records and returns the fields after them.
func parseRaw(fields []string) (entries []rawEntry, rest []string) {
	for len(fields) >= 2 && strings.HasPrefix(fields[0], ":") {
		header := strings.Fields(fields[0]) // :oldmode newmode oldsha newsha status
		entry := rawEntry{mode: header[1], status: header[4][0], path: fields[1]}
		fields = fields[2:]
		if entry.status == 'R' {
			entry.oldPath, entry.path, fields = entry.path, fields[0], fields[1:]
		}
		entries = append(entries, entry)
	}
	return entries, fields
}
