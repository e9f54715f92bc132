package mirror

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/moltenhub-app/moltenhub/runner/failure"
	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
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

// Treeish names the change's files.
func (c Change) Treeish() string {
	if c.Tree == "" {
		return c.Parents[0] + "^{tree}"
	}
	return c.Tree
}

// Validate refuses a change that could not have been made here.
func (c Change) Validate() error {
	switch {
	case len(c.Parents) == 0:
		return errors.New("the change has no parent")
	case c.Tree != "" && !git.IsSHA(c.Tree):
		return fmt.Errorf("%q is not a full object name", c.Tree)
	case len(c.Pack) > MaxPack:
		return TooLarge()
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
func (m *Mirror) Import(ctx context.Context, c Change) error {
	if c.Tree == "" {
		if err := c.Validate(); err != nil {
			return err
		}
		return m.Ensure(ctx, c.Parents...)
	}
	return m.With(ctx, c, nil, func() error { return nil })
}

// With is Use for an op that reads the change c besides the given commits.
func (m *Mirror) With(ctx context.Context, c Change, needs []string, op func() error) error {
	if err := c.Validate(); err != nil {
		return err
	}
	return m.Use(ctx, slices.Concat(c.Parents, needs), func() error {
		if err := m.Admit(ctx, c); err != nil {
			return err
		}
		return op()
	})
}

// Admit is Import for an op of Use. The objects wait in quarantine until they pass.
func (m *Mirror) Admit(ctx context.Context, c Change) error {
	if c.Tree == "" {
		return nil
	}
	fingerprint := c.fingerprint()
	if m.passed(fingerprint) && disk.Exists(filepath.Join(m.dir, madeDir, c.packName()+".idx")) {
		return nil
	}
	err := m.quarantine(ctx, m.allObjects(), func(objects []string) error {
		if len(c.Pack) > 0 {
			index := m.gitOn(objects, "index-pack", "--stdin", "--strict")
			index.Stdin = bytes.NewReader(c.Pack)
			if _, err := index.Run(ctx); err != nil {
				return refused(err)
			}
		}
		return m.checkPaths(ctx, c, objects)
	})
	if err == nil {
		m.pass(fingerprint)
	}
	return err
}

// checkPaths refuses a forbidden entry that differs from every parent.
func (m *Mirror) checkPaths(ctx context.Context, c Change, objects []string) error {
	newTo := map[string]int{}
	for _, parent := range c.Parents {
		out, err := m.gitOn(objects, "diff-tree", "-r", "-z", "--raw", "--diff-filter=d", "--ignore-submodules=none", parent, c.Tree).Run(ctx)
		if err != nil {
			return refused(err)
		}
		entries, _ := git.ParseRaw(git.Fields(out))
		for _, entry := range entries {
			if !entry.New.IsGitlink() && !strings.Contains("/"+strings.ToLower(entry.Path)+"/", "/.git/") {
				continue
			}
			if newTo[entry.Path]++; newTo[entry.Path] == len(c.Parents) {
				return failure.New(failure.Agent,
					fmt.Sprintf("The change adds or moves a submodule or git directory at %q.", entry.Path), "Make that part of the change by hand.")
			}
		}
	}
	return nil
}

// refused classifies git's objection to a change, and leaves other errors be.
func refused(err error) error {
	if !git.Unexplained(err) {
		return err
	}
	return failure.Wrap(err, failure.Agent,
		"The change did not pass git's integrity checks.", "Retry; the server's log names the object at fault.")
}

// TooLarge returns the failure of a change that is over MaxPack.
func TooLarge() error {
	return failure.Wrap(ErrTooLarge, failure.Agent, "The change is larger than "+strconv.Itoa(MaxPack>>20)+" MiB.",
		"Keep build output and large files out of it, for example with .gitignore, then retry.")
}

func (s *state) passed(fingerprint string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.checked[fingerprint]
}

func (s *state) pass(fingerprint string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.checked) >= 2*maxPacks { // the older ones' packs have been merged by now
		clear(s.checked)
	}
	s.checked[fingerprint] = true
}

// A Runner runs git with the given input, on the host or in a jail.
type Runner func(stdin string, args ...string) ([]byte, error)

func (m *Mirror) runner(ctx context.Context, env ...string) Runner {
	return func(stdin string, args ...string) ([]byte, error) {
		command := m.Git(args...)
		command.Env, command.Stdin = env, strings.NewReader(stdin)
		return command.Run(ctx)
	}
}

// PackChange returns the change that leads from parents to tree.
func PackChange(run Runner, parents []string, tree string) (Change, error) {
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
		return c, c.Validate()
	}
	// The tree is a parent's, or a part of one.
	c.Pack = nil
	first, err := run("", "rev-parse", parents[0]+"^{tree}")
	c.Empty = len(parents) == 1 && strings.TrimSpace(string(first)) == tree
	return c, err
}
