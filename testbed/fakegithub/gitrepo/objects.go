package gitrepo

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Store writes an object of the given type and returns its SHA.
func (r Repo) Store(kind, content string) (string, error) {
	out, err := r.git(content, "hash-object", "-w", "--stdin", "-t", kind)
	return strings.TrimSpace(out), err
}

// TreeEdit sets a path of a tree or, without a SHA, deletes it.
type TreeEdit struct{ Mode, SHA, Path string }

// EditTree returns the tree that edits make of base, which may be empty. It
// fails if an edit names an object that the repository lacks.
func (r Repo) EditTree(base string, edits []TreeEdit) (string, error) {
	// An index is the only way to edit a tree by paths, and each repository has room for one.
	defer os.Remove(filepath.Join(r.Dir, "index"))
	if _, err := r.git("", "read-tree", cmp.Or(base, "--empty")); err != nil {
		return "", err
	}
	var in strings.Builder
	for _, e := range edits {
		if e.SHA == "" {
			e.Mode, e.SHA = "0", strings.Repeat("0", 40)
		}
		fmt.Fprintf(&in, "%s %s\t%s\x00", e.Mode, e.SHA, e.Path)
	}
	if _, err := r.git(in.String(), "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return r.line("write-tree")
}

// signature stands in for GitHub's. The hook looks only for the header.
const signature = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n c3RhbmQtaW4=\n -----END PGP SIGNATURE-----\n"

// StoreCommit writes a commit of d.Tree that no ref points at.
func (r Repo) StoreCommit(d Draft, signed bool) (string, error) {
	var commit strings.Builder
	fmt.Fprintln(&commit, "tree", d.Tree)
	for _, parent := range d.Parents {
		fmt.Fprintln(&commit, "parent", parent)
	}
	for _, role := range []string{"author", "committer"} {
		fmt.Fprintf(&commit, "%s %s <%s> %d +0000\n", role, d.Name, d.Email, time.Now().Unix())
	}
	if signed {
		commit.WriteString(signature)
	}
	return r.Store("commit", commit.String()+"\n"+d.Message)
}

// Signed reports whether a commit has a signature.
func (r Repo) Signed(sha string) (bool, error) {
	commit, err := r.Read(sha)
	header, _, _ := strings.Cut(commit.Content, "\n\n")
	return strings.Contains(header, "\ngpgsig "), err
}
