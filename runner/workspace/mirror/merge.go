package mirror

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// Rebase puts the work of c on top of onto, which replaces its first parent
// and need not descend from it. Conflicts are left as Merge leaves them.
func (m *Mirror) Rebase(ctx context.Context, c Change, onto string) (rebased Change, conflicts []string, err error) {
	err = m.With(ctx, c, []string{onto}, func() error {
		// Git 2.39 cannot be told the merge base, so both sides become
		// children of the old parent. Only the work itself is then carried over.
		standIn := Commit{Message: "rebase", Author: Identity{Name: "moltenhub"}, Time: time.Unix(0, 0)}
		ours, err := m.commitTree(ctx, onto+"^{tree}", c.Parents[:1], standIn)
		if err != nil {
			return err
		}
		theirs, err := m.commitTree(ctx, c.Treeish(), c.Parents[:1], standIn)
		if err != nil {
			return err
		}
		parents := slices.Compact(append([]string{onto}, c.Parents[1:]...))
		rebased, conflicts, err = m.merge(ctx, ours, theirs, parents)
		return err
	})
	return rebased, conflicts, err
}

// Merge merges base into head. A text file in conflicts holds markers. A
// binary one holds head's version, and one that a side deleted holds the
// other's. If head already contains base, the change is empty.
func (m *Mirror) Merge(ctx context.Context, head, base string) (merged Change, conflicts []string, err error) {
	fork, err := m.MergeBase(ctx, head, base)
	if err != nil {
		return Change{}, nil, err
	}
	parents := []string{head, base}
	if fork == base {
		parents = parents[:1]
	}
	err = m.Use(ctx, []string{head, base}, func() error {
		merged, conflicts, err = m.merge(ctx, head, base, parents)
		return err
	})
	return merged, conflicts, err
}

func (m *Mirror) merge(ctx context.Context, ours, theirs string, parents []string) (Change, []string, error) {
	out, err := m.Git("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs).Run(ctx)
	fields := git.Fields(out)
	if conflicted := git.Exited(err, 1) && len(fields) > 0; err != nil && !conflicted {
		return Change{}, nil, err
	}
	c, err := PackChange(m.runner(ctx), parents, fields[0])
	return c, append([]string(nil), fields[1:]...), err
}

// A row of equals signs is left out: it also underlines headings.
const markerPattern = `^(<{7}|>{7})([[:space:]]|$)`

var marker = regexp.MustCompile(markerPattern)

// Unresolved lists the files with a conflict marker that no parent had.
func (m *Mirror) Unresolved(ctx context.Context, c Change) (paths []string, err error) {
	err = m.With(ctx, c, nil, func() error {
		paths = nil
		newTo := map[markerLine]int{}
		for _, parent := range c.Parents {
			added, err := m.addedMarkers(ctx, parent, c.Treeish())
			if err != nil {
				return err
			}
			for line := range added {
				if newTo[line]++; newTo[line] == len(c.Parents) {
					paths = append(paths, line.path)
				}
			}
		}
		return nil
	})
	slices.Sort(paths)
	return slices.Compact(paths), err
}

type markerLine struct{ path, text string }

func (m *Mirror) addedMarkers(ctx context.Context, from, to string) (map[markerLine]bool, error) {
	out, err := m.Git("diff-tree", "-r", "--patch", "--find-renames", "--unified=0", "-G"+markerPattern, from, to).Run(ctx)
	if err != nil {
		return nil, err
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(out))
	if err != nil {
		return nil, fmt.Errorf("look for conflict markers: %w", err)
	}
	added := map[markerLine]bool{}
	for _, file := range files {
		for _, fragment := range file.TextFragments {
			for _, line := range fragment.Lines {
				if line.Op == gitdiff.OpAdd && marker.MatchString(line.Line) {
					added[markerLine{file.NewName, line.Line}] = true
				}
			}
		}
	}
	return added, nil
}
