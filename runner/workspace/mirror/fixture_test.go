package mirror

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/moltenhub-app/moltenhub/runner/workspace/disk"
	"github.com/moltenhub-app/moltenhub/testbed/check"
	"github.com/moltenhub-app/moltenhub/testbed/origin"
)

// fixture is a remote repository and its mirror.
type fixture struct {
	*origin.Origin
	ctx    context.Context
	data   string
	store  *Store
	mirror *Mirror
}

// newFixture commits what the script makes. The mirror reaches it by its path.
func newFixture(t testing.TB, script string) *fixture {
	t.Helper()
	f := &fixture{Origin: origin.New(t, script), ctx: t.Context(), data: filepath.Join(t.TempDir(), "the: data")}
	f.store = open(t, f.data)
	f.mirror = f.store.Of(Remote{Key: "origin", URL: f.Bare})
	return f
}

// eachTransport runs a test once for each way to a remote.
func eachTransport(t *testing.T, script string, test func(*testing.T, *fixture)) {
	t.Helper()
	t.Run("personal", func(t *testing.T) {
		t.Parallel()
		test(t, newFixture(t, script))
	})
	t.Run("hosted", func(t *testing.T) {
		t.Parallel()
		f := newFixture(t, script)
		f.mirror = f.store.Of(Remote{Key: "origin", URL: f.Serve(f.Backend().ServeHTTP), Token: token("secret")})
		test(t, f)
	})
}

func open(t testing.TB, data string) *Store {
	t.Helper()
	d := check.Must(disk.Open(data))(t)
	t.Cleanup(d.Close)
	return check.Must(Open(filepath.Join(data, "mirrors"), d, func(string) []string { return nil }))(t)
}

// otherNode returns a mirror of the same remote that starts empty.
func (f *fixture) otherNode() *Mirror { return open(f, f.TempDir()).Of(f.mirror.remote) }

// work returns what the script changes in a checkout of the first commit.
func (f *fixture) work(script string) Change {
	f.Helper()
	dir := f.TempDir()
	tree := f.Sh(dir, "git clone -qn "+f.Bare+" tree; cd tree; git checkout -q "+f.Head+"; "+script+`
		git add -A; tree=$(git write-tree); printf '%s\n' $tree '^HEAD^{tree}' | git pack-objects -q --revs --stdout >../pack; echo $tree`)
	return Change{Parents: []string{f.Head}, Tree: tree, Pack: check.Must(os.ReadFile(filepath.Join(dir, "pack")))(f)}
}

func (f *fixture) read(treeish, path string) string {
	f.Helper()
	return string(check.Must(f.mirror.ReadFile(f.ctx, treeish, path))(f))
}

func (f *fixture) commit(c Change) string {
	f.Helper()
	commit := Commit{Message: "Fix it", Author: Identity{"app[bot]", "app@example.com"}, Time: time.Unix(1_700_000_000, 0)}
	return check.Must(f.mirror.Commit(f.ctx, c, commit))(f)
}

func (f *fixture) files(treeish string) []string {
	f.Helper()
	return slices.Sorted(maps.Keys(check.Must(f.mirror.Blobs(f.ctx, treeish, func(string) bool { return true }))(f)))
}
