package workspace

import (
	"context"
	"fmt"
	"os"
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
	Edits     []Edit
}

// Edit is a file that differs between two trees. A rename is two edits.
type Edit struct {
	Path     string
	Old, New Entry
}

// Entry is a file's mode and object, in git's notation.
type Entry struct{ Mode, SHA string }

// Exists reports whether the side has the file.
func (e Entry) Exists() bool { return e.Mode != "000000" }

// IsFile reports whether the side has a regular file.
func (e Entry) IsFile() bool { return strings.HasPrefix(e.Mode, "100") }

// Own imports a change and tells its author's part.
func (r *Mirror) Own(ctx context.Context, c Change) (own Own, err error) {
	err = r.with(ctx, c, nil, func() (err error) {
		own = Own{Change: c, From: c.Parents[0]}
		if len(c.Parents) > 1 {
			merged, conflicts, err := r.merge(ctx, c.Parents[0], c.Parents[1], c.Parents)
			if err != nil {
				return err
			}
			own.From, own.Conflicts = merged.Tree, conflicts
		}
		own.Edits, err = r.edits(ctx, own.From, c.treeish())
		return err
	})
	return own, err
}

func (r *Mirror) edits(ctx context.Context, from, to string) ([]Edit, error) {
	out, err := r.git("diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none", from, to).Run(ctx)
	var edits []Edit
	for fields := git.Fields(out); len(fields) >= 2; fields = fields[2:] {
		header := strings.Fields(fields[0][1:]) // :oldmode newmode oldsha newsha status
		edits = append(edits, Edit{Path: fields[1], Old: Entry{header[0], header[2]}, New: Entry{header[1], header[3]}})
	}
	return edits, err
}

// Additions returns the author's diff without context or deleted files, and with
// binary files as text. One of more than limit bytes is ErrTooLarge.
func (r *Mirror) Additions(ctx context.Context, own Own, limit int) (diff []byte, err error) {
	err = r.use(ctx, own.Parents, func() error {
		out := cappedBuffer{limit: limit}
		command := r.git("diff-tree", "-r", "--patch", "--text", "--find-renames", "--irreversible-delete", "--unified=0", own.From, own.treeish())
		command.Config, command.Stdout = []string{"core.quotePath=false"}, &out
		_, err := command.Run(ctx)
		diff = out.data
		return err
	})
	return diff, err
}

// Without returns the change with some of its author's edits undone.
func (r *Mirror) Without(ctx context.Context, own Own, edits []Edit) (Change, error) {
	entries := map[string]Entry{}
	for _, edit := range edits {
		entries[edit.Path] = edit.Old
	}
	return r.amend(ctx, own, func(runner) (map[string]Entry, error) { return entries, nil })
}

// Rewritten returns the change with other content for some of its author's edits.
func (r *Mirror) Rewritten(ctx context.Context, own Own, content map[Edit]string) (Change, error) {
	return r.amend(ctx, own, func(run runner) (map[string]Entry, error) {
		entries := map[string]Entry{}
		for edit, text := range content {
			sha, err := run(text, "hash-object", "-w", "--stdin")
			if err != nil {
				return nil, err
			}
			entries[edit.Path] = Entry{edit.New.Mode, strings.TrimSpace(string(sha))}
		}
		return entries, nil
	})
}

// amend returns the change with the entries that choose returns, by path.
func (r *Mirror) amend(ctx context.Context, own Own, choose func(runner) (map[string]Entry, error)) (rest Change, err error) {
	index := r.manager.disk.tempName()
	defer os.Remove(index)
	run := func(stdin string, args ...string) ([]byte, error) {
		command := r.git(args...)
		command.Env, command.Stdin = []string{"GIT_INDEX_FILE=" + index}, strings.NewReader(stdin)
		return command.Run(ctx)
	}
	err = r.with(ctx, own.Change, nil, func() error {
		entries, err := choose(run)
		if err != nil {
			return err
		}
		var updates strings.Builder
		for path, entry := range entries {
			fmt.Fprintf(&updates, "%s %s\t%s\x00", entry.Mode, entry.SHA, path)
		}
		if _, err := run("", "read-tree", own.treeish()); err != nil {
			return err
		}
		if _, err := run(updates.String(), "update-index", "-z", "--index-info"); err != nil {
			return err
		}
		tree, err := run("", "write-tree")
		if err != nil {
			return err
		}
		rest, err = packChange(run, own.Parents, strings.TrimSpace(string(tree)))
		return err
	})
	return rest, err
}

// PatchOf returns one of the author's edits in a form that git can apply.
func (r *Mirror) PatchOf(ctx context.Context, own Own, edit Edit) (string, error) {
	out, err := r.output(ctx, own.Parents, "diff-tree", "-r", "--binary", "--no-renames", own.From, own.treeish(), "--", ":(literal)"+edit.Path)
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
func (r *Mirror) Recipe(ctx context.Context, c Change) (recipe Recipe, err error) {
	err = r.with(ctx, c, nil, func() error {
		trees, err := r.git("rev-parse", c.Parents[0]+"^{tree}", c.treeish()).Line(ctx)
		if err != nil {
			return err
		}
		recipe = Recipe{Known: map[string]bool{}}
		recipe.Base, recipe.Tree, _ = strings.Cut(trees, "\n")
		for _, parent := range c.Parents[1:] {
			theirs, err := r.edits(ctx, recipe.Base, parent)
			if err != nil {
				return err
			}
			for _, edit := range theirs {
				recipe.Known[edit.New.SHA] = true
			}
		}
		recipe.Edits, err = r.edits(ctx, recipe.Base, recipe.Tree)
		return err
	})
	return recipe, err
}

// Blob returns the content of a file that has been imported.
func (r *Mirror) Blob(ctx context.Context, sha string) ([]byte, error) {
	return r.output(ctx, nil, "cat-file", "blob", sha)
}
