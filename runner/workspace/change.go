package workspace

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/workspace/git"
)

// MaxPack is the size of the largest change, compressed.
const MaxPack = 100 << 20

// Change is unpublished work. It is self-contained given its parents, which
// the remote has.
type Change struct {
	Parents []string
	Tree    string // "": the first parent's
	Pack    []byte // the objects of Tree that no parent has
	Empty   bool   // one parent, and the same tree
}

// At returns the change that leaves a commit as it is.
func At(sha string) Change { return Change{Parents: []string{sha}, Empty: true} }

// treeish names the change's files.
func (c Change) treeish() string {
	if c.Tree == "" {
		return c.Parents[0] + "^{tree}"
	}
	return c.Tree
}

func (c Change) validate() error {
	switch {
	case len(c.Parents) == 0:
		return errors.New("the change has no parent")
	case c.Tree != "" && !git.IsSHA(c.Tree):
		return fmt.Errorf("%q is not a full object name", c.Tree)
	case len(c.Pack) > MaxPack:
		return changeTooLarge()
	}
	return nil
}

// packName is where git files the pack, less the extension: under its checksum.
func (c Change) packName() string {
	return fmt.Sprintf("pack/pack-%x", c.Pack[max(0, len(c.Pack)-sha1.Size):])
}

func (c Change) fingerprint() string {
	return fmt.Sprintf("%s %s %x", c.Parents, c.Tree, sha256.Sum256(c.Pack))
}

// Import checks a change and adds its objects to the mirror. It refuses a
// malformed or incomplete pack, a path that git would take for its own
// directory, and a submodule entry that no parent has.
func (r *Mirror) Import(ctx context.Context, c Change) error {
	if c.Tree == "" {
		if err := c.validate(); err != nil {
			return err
		}
		return r.Ensure(ctx, c.Parents...)
	}
	return r.with(ctx, c, nil, func() error { return nil })
}

// with is use for an op that reads the change c besides the given commits.
func (r *Mirror) with(ctx context.Context, c Change, needs []string, op func() error) error {
	if err := c.validate(); err != nil {
		return err
	}
	return r.use(ctx, slices.Concat(c.Parents, needs), func() error {
		if err := r.admit(ctx, c); err != nil {
			return err
		}
		return op()
	})
}

// admit does Import's work. The objects wait in quarantine until they pass.
func (r *Mirror) admit(ctx context.Context, c Change) error {
	if c.Tree == "" {
		return nil
	}
	fingerprint := c.fingerprint()
	if r.passed(fingerprint) && exists(filepath.Join(r.objects(), c.packName()+".idx")) {
		return nil
	}
	quarantine := r.manager.disk.tempName()
	defer os.RemoveAll(quarantine)
	if err := makeDirs(quarantine, "pack"); err != nil {
		return fmt.Errorf("import change: %w", err)
	}
	env := []string{"GIT_OBJECT_DIRECTORY=" + quarantine, "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + quotePath(r.objects())}

	if len(c.Pack) > 0 {
		index := r.git("index-pack", "--stdin", "--strict", "--no-rev-index")
		index.Env, index.Stdin = env, bytes.NewReader(c.Pack)
		if _, err := index.Run(ctx); err != nil {
			return refused(err)
		}
	}
	if err := r.checkPaths(ctx, c, env); err != nil {
		return err
	}
	if len(c.Pack) == 0 {
		return nil
	}
	for _, ext := range []string{".pack", ".idx"} { // the index makes the pack visible
		name := c.packName() + ext
		if err := os.Rename(filepath.Join(quarantine, name), filepath.Join(r.objects(), name)); err != nil {
			return fmt.Errorf("import change: %w", err)
		}
	}
	r.pass(fingerprint)
	r.tidySoon(ctx)
	return nil
}

// checkPaths refuses a forbidden entry that differs from every parent.
func (r *Mirror) checkPaths(ctx context.Context, c Change, env []string) error {
	newTo := map[string]int{}
	for _, parent := range c.Parents {
		diff := r.git("diff-tree", "-r", "-z", "--raw", "--diff-filter=d", "--ignore-submodules=none", parent, c.Tree)
		diff.Env = env
		out, err := diff.Run(ctx)
		if err != nil {
			return refused(err)
		}
		entries, _ := parseRaw(git.Fields(out))
		for _, entry := range entries {
			if entry.mode != gitlinkMode && !strings.Contains("/"+strings.ToLower(entry.path)+"/", "/.git/") {
				continue
			}
			if newTo[entry.path]++; newTo[entry.path] == len(c.Parents) {
				return failure.New(failure.Agent,
					fmt.Sprintf("The change adds or moves a submodule or git directory at %q.", entry.path), "Make that part of the change by hand.")
			}
		}
	}
	return nil
}

// refused classifies git's objection to a change, and leaves other errors be.
func refused(err error) error {
	if !unexplained(err) {
		return err
	}
	return failure.Wrap(err, failure.Agent,
		"The change did not pass git's integrity checks.", "Retry; the server's log names the object at fault.")
}

// unexplained reports whether err is a failure of git's that has no kind yet.
func unexplained(err error) bool {
	_, failed := errors.AsType[*git.Error](err)
	_, classified := errors.AsType[*failure.Error](err)
	return failed && !classified
}

func changeTooLarge() error {
	return failure.Wrap(ErrTooLarge, failure.Agent, "The change is larger than "+strconv.Itoa(MaxPack>>20)+" MiB.",
		"Keep build output and large files out of it, for example with .gitignore, then retry.")
}

// quotePath protects a path in one of git's colon-separated lists.
func quotePath(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path) + `"`
}

func (s *mirrorState) passed(fingerprint string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.checked[fingerprint]
}

func (s *mirrorState) pass(fingerprint string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.checked) >= 2*maxPacks { // the older ones' packs have been merged by now
		clear(s.checked)
	}
	s.checked[fingerprint] = true
}

// A runner runs git with the given input, on the host or in a jail.
type runner func(stdin string, args ...string) ([]byte, error)

// packChange returns the change that leads from parents to tree.
func packChange(run runner, parents []string, tree string) (Change, error) {
	revisions := []string{tree}
	for _, parent := range parents {
		revisions = append(revisions, "^"+parent+"^{tree}")
	}
	pack, err := run(strings.Join(revisions, "\n")+"\n", "pack-objects", "--revs", "--stdout", "--quiet", "--window=0")
	if err != nil {
		return Change{}, err
	}
	c := Change{Parents: slices.Clone(parents), Tree: tree, Pack: pack}
	const noObjects = 12 + sha1.Size // a header and a checksum
	if len(pack) > noObjects {
		return c, c.validate()
	}
	// The tree is a parent's, or a part of one.
	c.Pack = nil
	first, err := run("", "rev-parse", parents[0]+"^{tree}")
	c.Empty = len(parents) == 1 && strings.TrimSpace(string(first)) == tree
	return c, err
}
