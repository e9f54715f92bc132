package review

import (
	"io"
	"slices"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/review/patch"
)

// Diff knows which lines of a pull request can take a comment. GitHub refuses
// a whole review for one comment outside the diff, and does not say which.
type Diff struct {
	hunks map[string][]hunk // by path after the change
}

// hunk is a run of lines in the changed file, context included.
type hunk struct{ first, last int }

// Anchor is the place of an inline comment, on the RIGHT side of the diff.
type Anchor struct {
	Path      string
	StartLine int // 0 for a single line, since GitHub refuses a range of one
	Line      int
}

// ParseDiff reads git's diff from the merge base to the head. It must have
// three lines of context, as GitHub's has.
func ParseDiff(diff io.Reader) (*Diff, error) {
	d := &Diff{hunks: map[string][]hunk{}}
	for file, err := range patch.Files(diff) {
		if err != nil {
			return nil, err
		}
		var hunks []hunk
		for _, fragment := range file.TextFragments {
			if first := int(fragment.NewPosition); fragment.NewLines > 0 {
				hunks = append(hunks, hunk{first, first + int(fragment.NewLines) - 1})
			}
		}
		if len(hunks) > 0 {
			// The name is cloned, or it would keep the file's whole text alive.
			d.hunks[strings.Clone(file.Path())] = hunks
		}
	}
	return d, nil
}

// Anchor returns the finding's place if all of its lines lie in one hunk. It
// never moves or trims them, since a replacement stands for exactly those.
func (d *Diff) Anchor(f Finding) (Anchor, bool) {
	first := f.first()
	within := func(h hunk) bool { return h.first <= first && first <= f.Line && f.Line <= h.last }
	if !slices.ContainsFunc(d.hunks[f.Path], within) {
		return Anchor{}, false
	}
	if first == f.Line {
		first = 0
	}
	return Anchor{Path: f.Path, StartLine: first, Line: f.Line}, true
}
