package workspace

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestSwappedContentIsNoChangeUntilItIsEdited(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `printf '*.bin filter=lfs\r\n' > .gitattributes; echo pointer > a.bin; echo pointer > b.bin; echo text > c.txt`)
	const content = "the real content\n"
	source := filepath.Join(t.TempDir(), "object")
	ok(t, os.WriteFile(source, []byte(content), 0o600))
	large := Large{Source: source, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(content))), Size: int64(len(content))}

	// The checkout is rebuilt from saved work, so its two indexes differ.
	tree := f.checkout("task", f.work("echo more >> c.txt"))
	folder := must(tree.Folder())(t)
	equal(t, must(folder.Pointers(f.ctx))(t), map[string][]byte{"a.bin": []byte("pointer\n"), "b.bin": []byte("pointer\n")})
	ok(t, folder.Swap(map[string]Large{"a.bin": large, "b.bin": large}))
	equal(t, f.jail(tree, "cat a.bin; git status --short"), content+" M c.txt")

	f.jail(tree, "touch a.bin; echo edited > b.bin")
	change := must(tree.Snapshot(f.ctx))(t)
	equal(t, []string{f.read(change.Tree, "a.bin"), f.read(change.Tree, "b.bin")}, []string{"pointer\n", "edited\n"})
	equal(t, string(must(os.ReadFile(source))(t)), content)

	// Putting the content back undoes an edit that later snapshots start from.
	ok(t, tree.Ignore(f.ctx))
	f.jail(tree, "cat a.bin > b.bin")
	equal(t, f.read(must(tree.Snapshot(f.ctx))(t).Tree, "b.bin"), content)
}

func TestGitmodulesIsOnlyEverText(t *testing.T) {
	t.Parallel()
	const commit = "1111111111111111111111111111111111111111"
	for name, c := range map[string]struct{ file, url string }{
		"with a mark and CRLF": {`\357\273\277[Submodule "x.y"]\r\n\tPath = lib/\r\n\tURL = ../lib\r\n`, "../lib"},
		"with an include":      {`[submodule "x"]\npath = lib\n[include]\npath = '"$PWD"'/more\n`, ""},
		"malformed":            {`[submodule`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, `printf '`+c.file+`' > .gitmodules; printf '[submodule "x"]\nurl = ../secret\n' > more; mkdir lib
				git update-index --add --cacheinfo 160000,`+commit+`,lib`)
			equal(t, must(f.mirror.Gitlinks(f.ctx, f.head))(t), []Gitlink{{"lib", commit, c.url}})
		})
	}
}
