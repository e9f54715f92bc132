package web

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/moltenhub-app/moltenhub/app/board"
	"github.com/moltenhub-app/moltenhub/app/web/ui"
	"github.com/moltenhub-app/moltenhub/runner/markdown"
	"github.com/moltenhub-app/moltenhub/runner/store"
)

// What one page shows at most. The whole change is on GitHub.
const (
	maxCommits   = 20
	maxDiffRows  = 3000
	maxDiffLine  = 1000
	maxDiffBytes = 1 << 20
)

type commit struct {
	store.Diff
	Files []changedFile
}

type changedFile struct {
	Name, Note     string
	Added, Deleted int64
	Rows           []diffRow
}

// diffRow is a line of a file, or the head of a hunk. A line number is 0 on a
// side that lacks the line.
type diffRow struct {
	Class    string
	Old, New int64
	Text     string
}

func (d *Dashboard) diff(w http.ResponseWriter, r *http.Request, t board.Task) error {
	diffs, err := t.Diffs(r.Context(), maxCommits)
	if err != nil {
		return err
	}
	commits, room := make([]commit, len(diffs)), maxDiffRows
	for i, diff := range diffs {
		commits[i] = layOut(diff, &room)
	}
	return ui.Render(w, r, http.StatusOK, diffPage(taskView{Task: t, Dashboard: d}, commits))
}

// layOut turns a diff into rows, and takes their number from room.
func layOut(diff store.Diff, room *int) commit {
	if *room <= 0 {
		diff.Cut = true
		return commit{Diff: diff}
	}
	// A diff that was cut fails in its last file, and yields those before it.
	files, _, err := gitdiff.Parse(strings.NewReader(diff.Patch[:min(len(diff.Patch), maxDiffBytes)]))
	c := commit{Diff: diff}
	c.Cut = c.Cut || err != nil || len(diff.Patch) > maxDiffBytes
	for _, file := range files {
		if *room <= 0 {
			c.Cut = true
			break
		}
		f := changedFile{Name: cmp.Or(file.NewName, file.OldName), Note: noteOn(file)}
		for _, hunk := range file.TextFragments {
			f.Added, f.Deleted, f.Rows = f.Added+hunk.LinesAdded, f.Deleted+hunk.LinesDeleted, append(f.Rows, rowsOf(hunk)...)
		}
		if len(f.Rows) > *room {
			f.Rows, c.Cut = f.Rows[:*room], true
		}
		*room -= len(f.Rows) + 1
		c.Files = append(c.Files, f)
	}
	return c
}

func noteOn(file *gitdiff.File) string {
	switch {
	case file.IsBinary:
		return "binary"
	case file.IsNew:
		return "new"
	case file.IsDelete:
		return "deleted"
	case file.IsRename:
		return "was " + file.OldName
	case file.NewMode != 0 && file.NewMode != file.OldMode:
		return "mode changed"
	}
	return ""
}

func rowsOf(hunk *gitdiff.TextFragment) []diffRow {
	rows := []diffRow{{Class: "hunk", Text: markdown.Cut(hunk.Header(), maxDiffLine)}}
	before, after := hunk.OldPosition, hunk.NewPosition
	for _, line := range hunk.Lines {
		row := diffRow{Text: line.Op.String() + markdown.Cut(strings.TrimRight(line.Line, "\r\n"), maxDiffLine)}
		if row.Class = "same"; line.Op == gitdiff.OpAdd {
			row.Class = "good"
		} else if line.Op == gitdiff.OpDelete {
			row.Class = "bad"
		}
		if line.Old() {
			row.Old, before = before, before+1
		}
		if line.New() {
			row.New, after = after, after+1
		}
		rows = append(rows, row)
	}
	return rows
}
