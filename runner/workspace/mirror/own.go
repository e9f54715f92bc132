package mirror

import (
	"context"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// Own is what a change's author did, apart from what its parents bring along.
type Own struct {
	Change
	// From is the tree that the author was given: the parent's, or that of the
	// parents' merge, conflict markers included.
	From string
	// Conflicts are the files that the merge left to the author.
	Conflicts []string
	// Carried are the files into which the merge itself has moved the first
	// parent's edits, because the other has renamed a file or a directory.
	Carried []string
	Edits   []Edit
}

// Edit is a file that differs between two trees. A rename is two edits.
type Edit = git.Difference

// Own imports a change and tells its author's part.
func (m *Mirror) Own(ctx context.Context, c Change) (own Own, err error) {
	err = m.With(ctx, c, nil, func() (err error) {
		own = Own{Change: c, From: c.Parents[0]}
		if len(c.Parents) > 1 {
			merged, conflicts, err := m.merge(ctx, c.Parents[0], c.Parents[1], c.Parents)
			if err != nil {
				return err
			}
			own.From, own.Conflicts = merged.Tree, conflicts
			if own.Carried, err = m.carried(ctx, c.Parents[0], c.Parents[1], merged.Tree); err != nil {
				return err
			}
		}
		own.Edits, err = m.edits(ctx, own.From, c.Treeish())
		return err
	})
	return own, err
}

// carried returns the files of a merge that head lacks and that are not as base has them.
func (m *Mirror) carried(ctx context.Context, head, base, merged string) (paths []string, err error) {
	toHead, err := m.edits(ctx, head, merged)
	if err != nil {
		return nil, err
	}
	added := map[string]bool{}
	for _, edit := range toHead {
		added[edit.Path] = !edit.Old.Exists()
	}
	toBase, err := m.edits(ctx, base, merged)
	for _, edit := range toBase {
		if added[edit.Path] {
			paths = append(paths, edit.Path)
		}
	}
	return paths, err
}

func (m *Mirror) edits(ctx context.Context, from, to string) ([]Edit, error) {
	out, err := m.Git("diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none", from, to).Run(ctx)
	edits, _ := git.ParseRaw(git.Fields(out))
	return edits, err
}

// Additions returns the author's diff without context or deleted files, and with
// binary files as text. One of more than limit bytes is ErrTooLarge.
func (m *Mirror) Additions(ctx context.Context, own Own, limit int) (diff []byte, err error) {
	err = m.Use(ctx, own.Parents, func() error {
		out := cappedBuffer{limit: limit}
		command := m.Git("diff-tree", "-r", "--patch", "--text", "--find-renames", "--irreversible-delete", "--unified=0", own.From, own.Treeish())
		command.Config, command.Stdout = []string{"core.quotePath=false"}, &out
		_, err := command.Run(ctx)
		diff = out.data
		return err
	})
	return diff, err
}

// Without returns the change with some of its author's edits undone.
func (m *Mirror) Without(ctx context.Context, own Own, edits []Edit) (Change, error) {
	entries := map[string]git.Entry{}
	for _, edit := range edits {
		entries[edit.Path] = edit.Old
	}
	return m.amend(ctx, own, func(Runner) (map[string]git.Entry, error) { return entries, nil })
}

// Rewritten returns the change with other content for some of its author's edits.
func (m *Mirror) Rewritten(ctx context.Context, own Own, content map[Edit]string) (Change, error) {
	return m.amend(ctx, own, func(run Runner) (map[string]git.Entry, error) {
		entries := map[string]git.Entry{}
		for edit, text := range content {
			sha, err := run(text, "hash-object", "-w", "--stdin")
			if err != nil {
				return nil, err
			}
			entries[edit.Path] = git.Entry{Mode: edit.New.Mode, SHA: strings.TrimSpace(string(sha))}
		}
		return entries, nil
	})
}

// amend returns the change with the entries that choose returns, by path.
func (m *Mirror) amend(ctx context.Context, own Own, choose func(Runner) (map[string]git.Entry, error)) (rest Change, err error) {
	err = m.With(ctx, own.Change, nil, func() error {
		entries, err := choose(m.runner(ctx))
		if err != nil {
			return err
		}
		tree, err := m.editTree(ctx, own.Treeish(), entries)
		if err == nil {
			rest, err = PackChange(m.runner(ctx), own.Parents, tree)
		}
		return err
	})
	return rest, err
}

// PatchOf returns one of the author's edits in a form that git can apply.
func (m *Mirror) PatchOf(ctx context.Context, own Own, edit Edit) (string, error) {
	out, err := m.output(ctx, own.Parents, "diff-tree", "-r", "--binary", "--no-renames", own.From, own.Treeish(), "--", ":(literal)"+edit.Path)
	return string(out), err
}

// Recipe says how a remote that has a change's parents can build its tree.
type Recipe struct {
	Base, Tree string // the first parent's tree, and the change's
	Edits      []Edit
	// Known are the objects among Edits that another parent has.
	Known map[string]bool
}

// Recipe imports a change and describes it file by file.
func (m *Mirror) Recipe(ctx context.Context, c Change) (recipe Recipe, err error) {
	err = m.With(ctx, c, nil, func() error {
		trees, err := m.Git("rev-parse", c.Parents[0]+"^{tree}", c.Treeish()).Line(ctx)
		if err != nil {
			return err
		}
		recipe = Recipe{Known: map[string]bool{}}
		recipe.Base, recipe.Tree, _ = strings.Cut(trees, "\n")
		for _, parent := range c.Parents[1:] {
			theirs, err := m.edits(ctx, recipe.Base, parent)
			if err != nil {
				return err
			}
			for _, edit := range theirs {
				recipe.Known[edit.New.SHA] = true
			}
		}
		recipe.Edits, err = m.edits(ctx, recipe.Base, recipe.Tree)
		return err
	})
	return recipe, err
}

// Blob returns the content of a file that has been imported.
func (m *Mirror) Blob(ctx context.Context, sha string) ([]byte, error) {
	return m.output(ctx, nil, "cat-file", "blob", sha)
}
