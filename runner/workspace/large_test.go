package workspace

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/moltenhub-app/moltenhub/testbed/check"
)

func TestSwappedContentIsNoChangeUntilItIsEdited(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `printf '*.bin filter=lfs\r\n' > .gitattributes; echo pointer > a.bin; echo pointer > b.bin; echo text > c.txt`)
	const content = "the real content\n"
	source := filepath.Join(t.TempDir(), "object")
	check.OK(t, os.WriteFile(source, []byte(content), 0o600))
	large := Large{Source: source, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(content))), Size: int64(len(content))}

	// The checkout is rebuilt from saved work, so its two indexes differ.
	tree := f.checkout("task", f.work("echo more >> c.txt"))
	folder := check.Must(tree.Folder())(t)
	check.Equal(t, check.Must(folder.Pointers(f.ctx))(t), map[string][]byte{"a.bin": []byte("pointer\n"), "b.bin": []byte("pointer\n")})
	check.OK(t, folder.Swap(map[string]Large{"a.bin": large, "b.bin": large}))
	check.Equal(t, f.jail(tree, "cat a.bin; git status --short"), content+" M c.txt")

	f.jail(tree, "touch a.bin; echo edited > b.bin")
	change := check.Must(tree.Snapshot(f.ctx))(t)
	check.Equal(t, []string{f.read(change.Tree, "a.bin"), f.read(change.Tree, "b.bin")}, []string{"pointer\n", "edited\n"})
	check.Equal(t, string(check.Must(os.ReadFile(source))(t)), content)

	// Putting the content back undoes an edit that later snapshots start from.
	check.OK(t, tree.Ignore(f.ctx))
	f.jail(tree, "cat a.bin > b.bin")
	check.Equal(t, f.read(check.Must(tree.Snapshot(f.ctx))(t).Tree, "b.bin"), content)
}
